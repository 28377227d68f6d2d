package models

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/heddle-agent/heddle/internal/catalog"
	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/model"
)

// The defaults, in tokens.
const (
	// Servers count the output limit against the window, so it is kept modest.
	mostOutput                   = 32_000
	assumedWindow, assumedOutput = 128_000, 16_000
	// Ollama cuts a longer prompt and says nothing, so only its least default is safe.
	ollamaWindow = 4096
	// A subscription is served a smaller window than the API.
	subscriptionWindow = 272_000
)

// spec is all that is known of a model, short of its credentials.
type spec struct {
	// Model is the table, with its provider, dialect, address and key filled in.
	config.Model
	info model.Info
	// needsKey is false for a server that may want none.
	needsKey  bool
	canReason bool
	// unlimited leaves the length of a reply to the server.
	unlimited bool
	// assumed says what was guessed, if anything was.
	assumed string
}

// describe works out what a [models] name or a PROVIDER/ID stands for.
func (r resolver) describe(name string) (spec, error) {
	table, defined := r.Config.Models[name]
	if !defined {
		prefix, id, _ := strings.Cut(name, "/")
		table = config.Model{Provider: strings.ToLower(strings.TrimSpace(prefix)), ID: strings.TrimSpace(id)}
	}
	i := slices.IndexFunc(r.providers, func(p provider) bool { return p.serves(table) })
	if i < 0 || table.ID == "" {
		return spec{}, r.unknown(name, table)
	} else if !defined {
		name = table.Provider + "/" + table.ID
	}
	s, p := spec{Model: table, info: model.Info{Name: name}}, r.providers[i]
	elsewhere := !p.owns(s.BaseURL)
	if err := s.route(p, elsewhere, r.Env); err != nil {
		return spec{}, err
	}
	facts, known := catalog.Find(p.facts, s.ID)
	if elsewhere {
		facts.Price = nil
	}
	if !known || facts.ContextWindow <= 0 {
		facts = s.assume(r.Env)
	}
	return s, s.learn(offered(p, facts))
}

func (r resolver) unknown(name string, table config.Model) error {
	if table.ID != "" && table.Provider != "" {
		return fmt.Errorf("there is no provider %q; did you mean %q? `heddle models` lists them", table.Provider, config.Nearest(table.Provider, Providers()))
	}
	for _, p := range r.providers {
		if _, ok := catalog.Find(p.facts, name); ok {
			return fmt.Errorf("there is no model %q; did you mean %q?", name, p.Name+"/"+name)
		}
	}
	choices := append(slices.Sorted(maps.Keys(r.Config.Models)), "PROVIDER/ID")
	return fmt.Errorf("there is no model %q; use %s, as `heddle models` lists them", name, strings.Join(choices, " or "))
}

// route fills in where the model is, and the name of its key.
func (s *spec) route(p provider, elsewhere bool, env config.Env) error {
	own := config.Dialect(p.Dialect)
	s.Provider, s.Dialect, s.Compat = p.Name, cmp.Or(s.Dialect, own), slices.Concat(p.quirks, s.Compat)
	if openAIs := []config.Dialect{config.OpenAI, config.OpenAIChat}; s.Dialect != own && (!slices.Contains(openAIs, own) || !slices.Contains(openAIs, s.Dialect)) {
		return s.fault("the provider %s does not speak %s; remove provider or dialect", p.Name, s.Dialect)
	}
	s.needsKey = s.APIKeyEnv != ""
	switch moved := strings.TrimSpace(env.Get(p.urlEnv)); {
	case p.Name == config.Ollama:
		s.BaseURL = ollamaURL(cmp.Or(s.BaseURL, env.Get("OLLAMA_HOST")))
	case elsewhere: // A provider's standard key goes only to its standard address.
		return nil
	case s.BaseURL == "" && p.urlEnv != "" && moved != "":
		if _, ok := config.ParseAddress(moved); !ok {
			return fmt.Errorf("%s must be an address such as %s", p.urlEnv, p.URL)
		}
		s.BaseURL = moved
	case p.Name == config.Azure && s.BaseURL+env.Get("AZURE_OPENAI_ENDPOINT") != "": // A sign-in does without a key.
	default:
		s.BaseURL, s.needsKey = cmp.Or(s.BaseURL, p.URL), s.needsKey || p.KeyEnv != "" && len(s.Headers.Names()) == 0
	}
	s.APIKeyEnv = cmp.Or(s.APIKeyEnv, p.KeyEnv)
	return nil
}

// offered is a catalogued model as p offers it.
func offered(p provider, m catalog.Model) catalog.Model {
	if p.Name == config.ChatGPT {
		m.ContextWindow, m.Price = min(m.ContextWindow, subscriptionWindow), nil
	}
	return m
}

// assume stands in for the catalogue.
func (s *spec) assume(env config.Env) catalog.Model {
	facts := catalog.Model{ContextWindow: assumedWindow, MaxOutput: assumedOutput, Vision: true, Reasons: true}
	switch length, _ := strconv.Atoi(strings.TrimSpace(env.Get("OLLAMA_CONTEXT_LENGTH"))); {
	case s.ContextWindow > 0:
	case s.Provider == config.Ollama && length > 0:
		facts.ContextWindow = length
	case s.Provider == config.Ollama:
		facts.ContextWindow = ollamaWindow
		s.assumed = fmt.Sprintf("%s is taken to have Ollama's least window, %d tokens, which is too small for most work; "+
			"set OLLAMA_CONTEXT_LENGTH=64000 both here and for `ollama serve`", s.info.Name, ollamaWindow)
	default:
		s.assumed = fmt.Sprintf("%s is not in the catalogue, so it is taken to have a window of %d tokens", s.info.Name, assumedWindow)
		// A guessed limit could exceed a small server's whole window, so one is sent only where the API demands it.
		s.unlimited = s.Dialect != config.Anthropic && !strings.HasPrefix(s.ID, "claude")
		if !s.unlimited {
			s.assumed += fmt.Sprintf(" and replies of up to %d", cmp.Or(s.MaxOutput, assumedOutput))
		}
		if s.Prices == nil {
			s.assumed += ", at an unknown price"
		}
		s.assumed += "; a [models] table with context_window can say otherwise"
		for m := range catalog.Models(s.Provider) {
			if levenshtein.ComputeDistance(m.ID, s.ID) == 1 {
				s.assumed += fmt.Sprintf(". Did you mean %s?", m.ID)
				break
			}
		}
	}
	return facts
}

// learn completes info from the table, and else from facts.
func (s *spec) learn(facts catalog.Model) error {
	info := &s.info
	info.ContextWindow = cmp.Or(s.ContextWindow, facts.ContextWindow)
	if info.MaxOutput = s.MaxOutput; info.MaxOutput == 0 && !s.unlimited {
		info.MaxOutput = max(1, min(mostOutput, info.ContextWindow/4, cmp.Or(facts.MaxOutput, assumedOutput)))
	}
	if info.MaxOutput >= info.ContextWindow {
		return s.fault("max_output must be below the window of %d tokens; lower it, or set context_window", info.ContextWindow)
	}
	info.TextOnly, s.canReason = !*cmp.Or(s.Vision, &facts.Vision), facts.Reasons || s.Thinking != ""
	info.Images = model.ImageLimits{Count: s.Images.Count, Bytes: int(s.Images.Size.Bytes), Side: s.Images.Side}
	if info.Price = facts.Price; s.Prices != nil {
		p := s.Prices
		info.Price = &model.Price{Input: *p.Input, CacheRead: *cmp.Or(p.CacheRead, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, p.Input), Output: *p.Output}
	}
	return info.Thinking.UnmarshalText([]byte(s.Thinking))
}

// names lists the secrets and variables that the model is sent.
func (s *spec) names() []string {
	if s.APIKeyEnv == "" {
		return s.Headers.Names()
	}
	return append([]string{s.APIKeyEnv}, s.Headers.Names()...)
}

// fault is an error in the model's table, with its file and line.
func (s *spec) fault(format string, args ...any) error {
	return fmt.Errorf("%s: %s", cmp.Or(s.Origin, s.info.Name), fmt.Sprintf(format, args...))
}
