package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Headers are HTTP headers. In a value, ${NAME} or $NAME stands for a secret or a variable, and $$ for a dollar.
type Headers map[string]string

var (
	reference      = regexp.MustCompile(`\$(?:\$|\{[A-Za-z_]\w*\}|[A-Za-z_]\w*)`)
	credentialName = regexp.MustCompile(`(?i)(auth|authorization|key|token|secret|cookie|password|credentials?|sig|signature)$`)
	credential     = regexp.MustCompile(`\b(?:(?:sk|pk|xai|xox[a-z])-|(?:sk|gsk|hf|gh[a-z]|github_pat)_|AKIA|AIza|eyJ)[\w-]{16,}`)
	schemeAndToken = regexp.MustCompile(`(?i)^\s*(?:bearer|basic)\s+\S`)
)

// expand replaces each reference in a header's value.
func expand(value string, lookup func(name string) string) string {
	return reference.ReplaceAllStringFunc(value, func(ref string) string {
		if ref == "$$" {
			return "$"
		}
		return lookup(strings.Trim(ref, "${}"))
	})
}

// Expand returns the headers as they are sent.
func (h Headers) Expand(lookup func(name string) string) map[string]string {
	sent := make(map[string]string, len(h))
	for name, value := range h {
		sent[name] = expand(value, lookup)
	}
	return sent
}

// Names lists the secrets and variables that the headers refer to.
func (h Headers) Names() []string {
	var names []string
	h.Expand(func(name string) string {
		names = append(names, name)
		return ""
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// headers never quotes a value.
func (c *checker) headers(h Headers, table ...string) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		key, value := append(slices.Clip(table), name), h[name]
		literal := expand(value, func(string) string { return "" })
		switch {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			c.fail(key, "a header holds a character that HTTP forbids; write it like X-Team = \"core\"")
		case seen[strings.ToLower(name)]:
			c.fail(key, "the header %s is given twice; keep one", name)
		case credential.MatchString(value), len(Headers{name: value}.Names()) == 0 && value != "" && (credentialName.MatchString(name) || schemeAndToken.MatchString(value)):
			c.fail(key, "the header %s seems to hold a credential, which this file never does; write \"${NAME}\" for a variable or a [secrets] entry", name)
		case strings.Contains(literal, "${") && !strings.Contains(value, "$${"):
			c.fail(key, "the header %s has a reference that is not like \"${NAME}\"; write $$ for a dollar", name)
		}
		seen[strings.ToLower(name)] = true
	}
}

func (c *checker) secrets(commands map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		switch key, argv := []string{"secrets", name}, commands[name]; {
		case !envName.MatchString(name):
			c.fail(key, "a secret is named like a variable, such as WORK_KEY, and %q is not", name)
		case len(argv) == 0 || strings.TrimSpace(argv[0]) == "":
			c.fail(key, "secrets.%s needs a command that prints it, such as [\"op\", \"read\", \"op://work/llm/key\"]", name)
		case slices.ContainsFunc(argv, credential.MatchString):
			c.fail(key, "secrets.%s seems to hold a credential, which this file never does; give a command that fetches it", name)
		case strings.HasPrefix(argv[0], "~/"):
			argv[0] = c.path(argv[0], "a command", key...)
		case strings.Contains(argv[0], "/") && !strings.HasPrefix(argv[0], "/"):
			// It would be found in a workspace, where a model can rewrite it.
			c.fail(key, "secrets.%s must name its program bare, or by a path that starts with / or ~/, with each argument apart", name)
		}
	}
}
