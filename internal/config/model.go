package config

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
)

// Model is a [models.NAME] table. What it leaves out comes from the catalogue.
type Model struct {
	// Origin is the table's file and line.
	Origin string `toml:"-"`

	Provider  string  `toml:"provider"`
	Dialect   Dialect `toml:"dialect"`
	ID        string  `toml:"id"`
	BaseURL   string  `toml:"base_url"`
	APIKeyEnv string  `toml:"api_key_env"`

	// Each of these belongs to certain providers.
	Region     string `toml:"region"`
	Project    string `toml:"project"`
	AWSProfile string `toml:"aws_profile"`
	Login      string `toml:"login"`

	ContextWindow int     `toml:"context_window"`
	MaxOutput     int     `toml:"max_output"`
	Thinking      string  `toml:"thinking"`
	Vision        *bool   `toml:"vision"`
	Images        Images  `toml:"images"`
	Prices        *Prices `toml:"prices"`

	Headers     Headers        `toml:"headers"`
	ExtraBody   map[string]any `toml:"extra_body"`
	OmitBody    []string       `toml:"omit_body"`
	Compat      []Quirk        `toml:"compat"`
	IdleTimeout Duration       `toml:"idle_timeout"`
}

// Dialect is the API that a model's server speaks.
type Dialect string

// The dialects.
const (
	Anthropic  Dialect = "anthropic"
	OpenAI     Dialect = "openai"
	OpenAIChat Dialect = "openai-chat"
	Gemini     Dialect = "gemini"
)

// The providers that are reached with more, or less, than an address and a key.
const (
	Azure   = "azure"
	Bedrock = "bedrock"
	Vertex  = "vertex"
	Ollama  = "ollama"
	ChatGPT = "chatgpt"
)

// Quirk is a way in which a Chat Completions server differs from OpenAI's.
type Quirk string

// The quirks.
const (
	NoStreamOptions   Quirk = "no_stream_options"
	MaxTokens         Quirk = "max_tokens"
	ReasoningContent  Quirk = "reasoning_content"
	ShortCallIDs      Quirk = "short_call_ids"
	ThoughtSignatures Quirk = "thought_signatures"
)

// Images bounds the images of one request.
type Images struct {
	Count int  `toml:"count"`
	Size  Size `toml:"size"`
	Side  int  `toml:"side"`
}

// Prices are in US dollars per million tokens. Input and Output are never nil.
type Prices struct {
	Input      *float64 `toml:"input"`
	Output     *float64 `toml:"output"`
	CacheRead  *float64 `toml:"cache_read"`
	CacheWrite *float64 `toml:"cache_write"`
}

// A region becomes part of a host's name, so it must not be able to name another host.
var cloudName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)

func (c *checker) model(name string, m Model) Model {
	at := func(key ...string) []string { return append([]string{"models", name}, key...) }
	m.Origin = c.place(at())
	for _, text := range []*string{&m.ID, &m.APIKeyEnv, &m.Region, &m.Project, &m.AWSProfile, &m.Login} {
		*text = strings.TrimSpace(*text)
	}
	if slices.Contains(RoleNames(), name) {
		c.fail(at(), "%q is a role, so a model cannot have that name; give the table another", name)
	}
	if m.ID == "" {
		c.fail(at("id"), "[models.%s] needs an id: the name that the server knows the model by", name)
	}
	c.route(&m, at)
	c.positive(m.ContextWindow, "tokens", at("context_window")...)
	c.positive(m.MaxOutput, "tokens", at("max_output")...)
	if m.ContextWindow > 0 && m.MaxOutput >= m.ContextWindow {
		c.fail(at("max_output"), "max_output must be a positive number of tokens, below context_window")
	}
	if m.Thinking != "" {
		m.Thinking = oneOf(c, m.Thinking, []string{"default", "off", "low", "medium", "high"}, at("thinking")...)
	}
	c.positive(m.Images.Count, "images", at("images", "count")...)
	c.positive(m.Images.Side, "pixels", at("images", "side")...)
	if m.Prices != nil {
		c.prices(*m.Prices, at("prices"))
	}
	c.headers(m.Headers, at("headers")...)
	c.body(m, at)
	for i, quirk := range m.Compat {
		m.Compat[i] = oneOf(c, quirk, []Quirk{NoStreamOptions, MaxTokens, ReasoningContent, ShortCallIDs, ThoughtSignatures}, at("compat")...)
	}
	return m
}

// route checks the keys that say where a model is and how to get in.
func (c *checker) route(m *Model, at func(...string) []string) {
	m.Provider = strings.ToLower(strings.TrimSpace(m.Provider))
	switch {
	case m.Provider == "" && m.Dialect == "":
		c.fail(at(), "a model needs a provider, such as \"anthropic\", or a dialect, such as \"openai-chat\"")
	case m.Provider != "" && len(c.known.Providers) > 0 && !slices.Contains(c.known.Providers, m.Provider):
		c.fail(at("provider"), "there is no provider %q; did you mean %q? `heddle models` lists them", m.Provider, Nearest(m.Provider, c.known.Providers))
	case m.Dialect != "":
		m.Dialect = oneOf(c, m.Dialect, []Dialect{Anthropic, OpenAI, OpenAIChat, Gemini}, at("dialect")...)
	}
	c.address(&m.BaseURL, "http://127.0.0.1:8080/v1", at("base_url")...)
	if m.APIKeyEnv != "" && (!envName.MatchString(m.APIKeyEnv) || credential.MatchString(m.APIKeyEnv)) {
		c.fail(at("api_key_env"), "api_key_env is the name of a variable or a secret, such as \"LOCAL_KEY\", never the key itself")
	}
	only := func(key, value string, providers ...string) {
		if value != "" && !slices.Contains(providers, m.Provider) {
			c.fail(at(key), "%s is only for the provider %s; remove it", key, strings.Join(providers, " or "))
		}
	}
	only("region", m.Region, Bedrock, Vertex)
	only("project", m.Project, Vertex)
	only("aws_profile", m.AWSProfile, Bedrock)
	only("login", m.Login, ChatGPT)
	if m.Region = strings.ToLower(m.Region); m.Region != "" && !cloudName.MatchString(m.Region) {
		c.fail(at("region"), "region must look like \"us-east-1\" or \"global\"")
	}
	if m.Provider == ChatGPT && m.BaseURL+m.APIKeyEnv+string(m.Dialect) != "" {
		c.fail(at("provider"), "a chatgpt model is reached through `heddle login`; remove its base_url, api_key_env and dialect")
	}
}

func (c *checker) prices(p Prices, key []string) {
	if p.Input == nil || p.Output == nil {
		c.fail(key, "prices needs both input and output, in US dollars per million tokens")
	}
	for _, price := range []*float64{p.Input, p.Output, p.CacheRead, p.CacheWrite} {
		if price != nil && (*price < 0 || math.IsNaN(*price) || math.IsInf(*price, 0)) {
			c.fail(key, "a price cannot be %v; give US dollars per million tokens", *price)
		}
	}
}

func (c *checker) body(m Model, at func(...string) []string) {
	if text, err := json.Marshal(m.ExtraBody); err != nil {
		c.fail(at("extra_body"), "extra_body must be something that JSON can say; remove any inf or nan")
	} else if credential.Match(text) {
		c.fail(at("extra_body"), "extra_body seems to hold a credential, which this file never does; name one with api_key_env or in headers")
	}
	for _, field := range m.OmitBody {
		if _, ok := m.ExtraBody[field]; ok {
			c.fail(at("omit_body"), "%q is in both extra_body and omit_body; keep one", field)
		}
	}
}
