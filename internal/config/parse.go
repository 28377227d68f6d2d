package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Known is what a file's values are checked against.
type Known struct {
	Tools []string
	// Models are the names that earlier files define.
	Models []string
	// Home is what "~" means.
	Home string
}

var envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Parse reads a configuration file and reports its faults together.
func Parse(f File, known Known) (Config, error) {
	var c Config
	if err := f.Decode(&c); err != nil {
		return Config{}, err
	}
	ch := checker{file: f}
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		c.Models[name] = ch.model(name, c.Models[name])
		known.Models = append(slices.Clip(known.Models), name)
	}
	for _, name := range c.Roles.Main {
		ch.modelName(name, known.Models, "roles", "main")
	}
	for i, name := range c.Tools.Disable {
		c.Tools.Disable[i] = oneOf(&ch, name, known.Tools, "tools", "disable")
	}
	ch.sandbox(&c.Sandbox, known.Home)
	return c, errors.Join(ch.errs...)
}

type checker struct {
	file File
	errs []error
}

func (c *checker) fail(key []string, format string, args ...any) {
	if len(c.errs) < maxFaults {
		c.errs = append(c.errs, fmt.Errorf("%s:%d: %s", c.file.Path, lineOf(c.file.keys(), key), fmt.Sprintf(format, args...)))
	}
}

// oneOf returns the choice that value spells, in any case.
func oneOf[T ~string](c *checker, value T, choices []string, key ...string) T {
	word := strings.ToLower(strings.TrimSpace(string(value)))
	if !slices.Contains(choices, word) {
		c.fail(key, "%s cannot be %q; use one of %s", strings.Join(key, "."), value, strings.Join(choices, ", "))
	}
	return T(word)
}

func (c *checker) model(name string, m Model) Model {
	at := func(key string) []string { return []string{"models", name, key} }
	m.Dialect = oneOf(c, m.Dialect, []string{string(Anthropic), string(OpenAI), string(OpenAIChat)}, at("dialect")...)
	m.ID, m.BaseURL, m.APIKeyEnv = strings.TrimSpace(m.ID), strings.TrimSpace(m.BaseURL), strings.TrimSpace(m.APIKeyEnv)
	if m.ID == "" {
		c.fail(at("id"), "[models.%s] needs an id: the name that the server knows the model by", name)
	}
	switch u, err := url.Parse(m.BaseURL); {
	case m.BaseURL == "":
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		c.fail(at("base_url"), "base_url must look like \"http://127.0.0.1:8080/v1\"")
	case u.User != nil:
		c.fail(at("base_url"), "base_url must not hold a credential; name one with api_key_env")
	}
	if m.APIKeyEnv != "" && !envName.MatchString(m.APIKeyEnv) {
		c.fail(at("api_key_env"), "api_key_env is the name of a variable, such as \"LOCAL_KEY\", never the key itself")
	}
	switch {
	case m.ContextWindow < 0:
		c.fail(at("context_window"), "context_window must be a positive number of tokens")
	case m.MaxOutput < 0 || m.ContextWindow > 0 && m.MaxOutput >= m.ContextWindow:
		c.fail(at("max_output"), "max_output must be a positive number of tokens, below context_window")
	}
	return m
}

func (c *checker) modelName(name string, defined []string, key ...string) {
	switch {
	case strings.Contains(name, "/") || slices.Contains(defined, name):
	case len(defined) == 0:
		c.fail(key, "there is no model %q; define [models.%s], or write PROVIDER/ID", name, name)
	default:
		c.fail(key, "there is no model %q; did you mean %q?", name, Nearest(name, defined))
	}
}

func (c *checker) sandbox(s *Sandbox, home string) {
	if s.Read != "" {
		s.Read = oneOf(c, s.Read, []string{string(ReadHost), string(ReadWorkspace)}, "sandbox", "read")
	}
	for i, setting := range s.Env {
		name, value, sets := strings.Cut(setting, "=")
		if s.Env[i] = strings.TrimSpace(name); !envName.MatchString(s.Env[i]) {
			c.fail([]string{"sandbox", "env"}, "sandbox.env takes \"NAME\" or \"NAME=value\", and %q is not a name", name)
		} else if sets {
			s.Env[i] += "=" + value
		}
	}
	for i, m := range s.Mounts {
		if rest, ok := strings.CutPrefix(m.Path+"/", "~/"); ok {
			m.Path = filepath.Join(home, rest)
		}
		if s.Mounts[i].Path = filepath.Clean(m.Path); !filepath.IsAbs(m.Path) {
			c.fail([]string{"sandbox", "mounts"}, "a mount needs a path that starts with / or ~/, not %q", m.Path)
		}
	}
}
