package models

import (
	"maps"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/catalog"
	"github.com/heddle-agent/heddle/internal/config"
)

// Report is what there is to choose from, and what would be chosen.
type Report struct {
	// Main is the model that a run would use, and Problem what would stop it.
	Main      string              `json:"main,omitempty"`
	Why       string              `json:"why,omitempty"`
	Problem   string              `json:"problem,omitempty"`
	Roles     map[string][]string `json:"roles"`
	Profiles  []string            `json:"profiles"`
	Providers []ProviderRow       `json:"providers"`
	Models    []ModelRow          `json:"models"`
}

// ProviderRow is one provider in a [Report].
type ProviderRow struct {
	Name   string `json:"name"`
	KeyEnv string `json:"key_env,omitempty"`
	HasKey bool   `json:"has_key"`
}

// ModelRow is one model in a [Report], as a run would use it.
type ModelRow struct {
	Name          string `json:"name"`
	Provider      string `json:"provider"`
	ID            string `json:"id"`
	Configured    bool   `json:"configured"`
	ContextWindow int    `json:"context_window"`
	MaxOutput     int    `json:"max_output"`
	Vision        bool   `json:"vision"`
	// Prices is nil when unknown.
	Prices  *PriceRow `json:"prices"`
	Problem string    `json:"problem,omitempty"`
}

// PriceRow is in US dollars per million tokens.
type PriceRow struct {
	Input      float64 `json:"input"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
	Output     float64 `json:"output"`
}

// Survey reports on the configured models, and on those of the providers that
// have a key, or of all. A filter searches all, for names that hold it. Survey
// runs no secret's command.
func Survey(req Request, filter string, all bool) (Report, error) {
	r, err := newResolver(req)
	if err != nil {
		return Report{}, err
	}
	report := Report{Roles: map[string][]string{}, Profiles: append([]string{}, slices.Sorted(maps.Keys(req.Config.Profiles))...), Models: []ModelRow{}}
	configured := slices.Sorted(maps.Keys(req.Config.Models))
	for _, role := range config.RoleNames() {
		if chain, _ := r.roles.Chain(role); len(chain) > 0 {
			report.Roles[role], configured = chain, append(configured, chain...)
		}
	}
	if main, err := r.choose(); err != nil {
		report.Problem = err.Error()
	} else {
		report.Main, report.Why, report.Problem = main.chain[0], main.why, r.row(main.chain[0], true).Problem
	}

	filter = strings.ToLower(strings.TrimSpace(filter))
	seen := map[string]bool{}
	add := func(name string, configured bool) {
		if !seen[name] && strings.Contains(strings.ToLower(name+"\n"+req.Config.Models[name].ID), filter) {
			seen[name], report.Models = true, append(report.Models, r.row(name, configured))
		}
	}
	for _, name := range configured {
		add(name, true)
	}
	for _, p := range r.providers {
		hasKey := r.key(p) != ""
		report.Providers = append(report.Providers, ProviderRow{p.Name, p.KeyEnv, hasKey})
		if all || filter != "" || hasKey && p.Name != string(config.OpenAIChat) {
			for m := range catalog.Models(p.facts) {
				add(p.Name+"/"+m.ID, false)
			}
		}
	}
	return report, nil
}

func (r resolver) row(name string, configured bool) ModelRow {
	s, err := r.describe(name)
	if err == nil {
		err = r.lacks(s)
	}
	row := ModelRow{
		Name: name, Provider: s.Provider, ID: s.ID, Configured: configured,
		ContextWindow: s.info.ContextWindow, MaxOutput: s.info.MaxOutput, Vision: !s.info.TextOnly, Prices: (*PriceRow)(s.info.Price),
	}
	if err != nil {
		row.Problem = err.Error()
	}
	return row
}
