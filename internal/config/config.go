// Package config reads Heddle's configuration files.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// Config is one file, or several merged.
type Config struct {
	Models  map[string]Model `toml:"models"`
	Roles   Roles            `toml:"roles"`
	Prompt  Prompt           `toml:"prompt"`
	Tools   Tools            `toml:"tools"`
	Sandbox Sandbox          `toml:"sandbox"`
}

// Model is a [models.NAME] table.
type Model struct {
	Dialect       Dialect `toml:"dialect"`
	ID            string  `toml:"id"`
	BaseURL       string  `toml:"base_url"`
	APIKeyEnv     string  `toml:"api_key_env"`
	ContextWindow int     `toml:"context_window"`
	MaxOutput     int     `toml:"max_output"`
}

// Dialect is the API that a model's server speaks.
type Dialect string

// The dialects.
const (
	Anthropic  Dialect = "anthropic"
	OpenAI     Dialect = "openai"
	OpenAIChat Dialect = "openai-chat"
)

// Roles says which models do which work.
type Roles struct {
	Main []string `toml:"main"`
}

// Prompt changes the system prompt.
type Prompt struct {
	Replace string `toml:"replace"`
	Append  string `toml:"append"`
}

// Tools is the [tools] table.
type Tools struct {
	Disable []string `toml:"disable"`
}

// Sandbox is the [sandbox] table.
type Sandbox struct {
	Read       Reach    `toml:"read"`
	Hide       []string `toml:"hide"`
	Env        []string `toml:"env"`
	Mounts     []Mount  `toml:"mounts"`
	CacheLimit Size     `toml:"cache_limit"`
}

// Reach is how much of the machine may be read.
type Reach string

// The reaches.
const (
	ReadHost      Reach = "host"
	ReadWorkspace Reach = "workspace"
)

// Mount opens one more path to the jail.
type Mount struct {
	Path  string `toml:"path"`
	Write bool   `toml:"write"`
}

// Size is a number of bytes, written as "10GB".
type Size struct{ Bytes int64 }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	if err != nil || n < 1e6 || n > 1<<60 {
		return fmt.Errorf("%q is not a size of 1MB or more; write one like \"10GB\"", text)
	}
	s.Bytes = int64(n)
	return nil
}

// Over returns c with the settings of top laid over it. Lists that restrict or
// grant add up, so that a project never undoes what its user hides or disables.
func (c Config) Over(top Config) Config {
	models := map[string]Model{}
	maps.Copy(models, c.Models)
	maps.Copy(models, top.Models)
	c.Models = models
	if top.Roles.Main != nil {
		c.Roles.Main = top.Roles.Main
	}
	c.Prompt.Replace = cmp.Or(top.Prompt.Replace, c.Prompt.Replace)
	c.Prompt.Append = strings.TrimSpace(c.Prompt.Append + "\n\n" + top.Prompt.Append)
	c.Tools.Disable = slices.Concat(c.Tools.Disable, top.Tools.Disable)
	c.Sandbox = Sandbox{
		Read:       cmp.Or(top.Sandbox.Read, c.Sandbox.Read),
		Hide:       slices.Concat(c.Sandbox.Hide, top.Sandbox.Hide),
		Env:        slices.Concat(c.Sandbox.Env, top.Sandbox.Env),
		Mounts:     slices.Concat(c.Sandbox.Mounts, top.Sandbox.Mounts),
		CacheLimit: cmp.Or(top.Sandbox.CacheLimit, c.Sandbox.CacheLimit),
	}
	return c
}
