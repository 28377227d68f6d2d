// Package models turns a model's name into a client for it.
package models

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/anthropic"
	"github.com/heddle-agent/heddle/model/openai"
)

// provider is a service that works with no configuration.
type provider struct {
	dialect      config.Dialect
	keyEnv       string
	urlEnv       string
	defaultModel string
}

// providers are in the order in which a key that is set chooses one.
func providers() []provider {
	return []provider{
		{config.Anthropic, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "claude-sonnet-4-6"},
		{config.OpenAI, "OPENAI_API_KEY", "OPENAI_BASE_URL", "gpt-5.6-sol"},
		{config.OpenAIChat, "OPENAI_API_KEY", "OPENAI_BASE_URL", "gpt-5.6-sol"},
	}
}

func providerNamed(name string) (provider, bool) {
	all := providers()
	i := slices.IndexFunc(all, func(p provider) bool { return string(p.dialect) == name })
	return all[max(i, 0)], i >= 0
}

// choose names the model to use when none was asked for.
func choose(c config.Config, env config.Env) (string, error) {
	if len(c.Roles.Main) > 0 {
		return c.Roles.Main[0], nil
	}
	if names := slices.Sorted(maps.Keys(c.Models)); len(names) == 1 {
		return names[0], nil
	}
	for _, p := range providers() {
		if strings.TrimSpace(env.Get(p.keyEnv)) != "" {
			return string(p.dialect) + "/" + p.defaultModel, nil
		}
	}
	if len(c.Models) > 0 {
		return "", errors.New("several models are configured; choose one with --model, or with main = [\"NAME\"] under [roles]")
	}
	return "", errors.New("no model is set up; set ANTHROPIC_API_KEY or OPENAI_API_KEY, or add a [models.NAME] table to config.toml. `heddle demo` needs no key")
}

// open returns the model that a [models] name or a PROVIDER/ID stands for.
func open(name string, c config.Config, env config.Env) (model.Model, error) {
	m, err := describe(name, c)
	if err != nil {
		return nil, err
	}
	p, _ := providerNamed(string(m.Dialect))
	// A provider's standard key goes only to its standard address.
	keyEnv, needsKey := m.APIKeyEnv, m.APIKeyEnv != ""
	if m.BaseURL == "" {
		m.BaseURL = env.Get(p.urlEnv)
		keyEnv, needsKey = cmp.Or(keyEnv, p.keyEnv), needsKey || m.BaseURL == ""
	}
	key := ""
	if keyEnv != "" {
		key = strings.TrimSpace(env.Get(keyEnv))
	}
	if key == "" && needsKey {
		return nil, fmt.Errorf("model %s needs a key; set %s", name, keyEnv)
	}
	if m.Dialect == config.Anthropic {
		return anthropic.New(anthropic.Config{
			Model: m.ID, Name: name, APIKey: key, BaseURL: m.BaseURL, Getenv: env.Get, ContextWindow: m.ContextWindow, MaxOutput: m.MaxOutput,
		}), nil
	}
	connect := openai.New
	if m.Dialect == config.OpenAIChat {
		connect = openai.NewChat
	}
	return connect(openai.Config{
		Model: m.ID, Name: name, APIKey: key, BaseURL: m.BaseURL, Getenv: env.Get, ContextWindow: m.ContextWindow, MaxOutput: m.MaxOutput,
	}), nil
}

func describe(name string, c config.Config) (config.Model, error) {
	if m, ok := c.Models[name]; ok {
		return m, nil
	}
	prefix, id, _ := strings.Cut(name, "/")
	if p, ok := providerNamed(strings.ToLower(prefix)); ok && id != "" {
		return config.Model{Dialect: p.dialect, ID: id}, nil
	}
	choices := slices.Sorted(maps.Keys(c.Models))
	for _, p := range providers() {
		choices = append(choices, string(p.dialect)+"/ID")
	}
	return config.Model{}, fmt.Errorf("there is no model %q; use one of %s", name, strings.Join(choices, ", "))
}
