package model

import (
	"net/http"
	"time"
)

// Config describes one model to any provider's constructor. Only Model is required.
type Config struct {
	// Model is the provider's id, and Name what people call it ("PROVIDER/ID").
	Model, Name string

	// APIKey and BaseURL default to the provider's standard variables.
	// A BaseURL set here is sent only the APIKey set here, which may be none.
	APIKey, BaseURL string
	// Authorize, if set, adds a credential that expires or signs, and no key
	// is then read from the environment. It is called, perhaps concurrently,
	// on each finished request, and may read the body through GetBody. An error
	// is an [Auth] failure unless it is an [*Error]. The headers that it sets
	// are kept out of errors.
	Authorize func(*http.Request) error
	// Cloud places a model that Bedrock or Vertex serves.
	Cloud Cloud
	// Getenv reads the provider's variables and the proxy's. Nil means [os.Getenv].
	Getenv func(string) string
	// Environ is the environment of a program that is run for a cloud's
	// credentials, such as az. Nil means the process's, unless Getenv is set:
	// then it is only PATH, HOME and the variables that place the clouds' files.
	Environ []string

	// ContextWindow and MaxOutput are in tokens. Zero leaves them to the server,
	// except that Anthropic's API demands an output limit: there the default is
	// 32,000, or a quarter of the window if that is less.
	ContextWindow, MaxOutput int
	Price                    *Price
	Thinking                 Thinking
	// TextOnly says that the model cannot see. It is sent a note in place of each image.
	TextOnly bool
	// Images overrides the provider's documented limits, field by field.
	Images ImageLimits

	Compat Compat
	// Headers are set on every request, over the standard ones.
	Headers map[string]string
	// ExtraBody replaces top-level fields of every request. Nil removes one.
	ExtraBody map[string]any

	// IdleTimeout fails an attempt after so long a silence (ten minutes).
	IdleTimeout time.Duration
	// HTTPClient, if set, is used with its redirect policy replaced.
	HTTPClient *http.Client
}

// Cloud says where a cloud's model runs. Each field defaults to that cloud's
// usual variables and files.
type Cloud struct {
	Region  string // AWS's region or Google's location
	Project string // Google's
	Profile string // AWS's
}

// Compat lists the ways in which a Chat Completions server differs from
// OpenAI's. Those of the servers named here are set for their own addresses.
type Compat struct {
	// NoStreamOptions leaves out stream_options, which asks for usage (Mistral).
	NoStreamOptions bool
	// MaxTokens names the output limit max_tokens, not max_completion_tokens
	// (DeepSeek, Mistral, Ollama).
	MaxTokens bool
	// ReasoningContent puts reasoning_content on every assistant message, even
	// one that another model wrote (DeepSeek).
	ReasoningContent bool
	// ShortCallIDs makes every call id nine letters or digits, and keeps a user
	// message from directly following a tool's (Mistral).
	ShortCallIDs bool
	// ThoughtSignatures marks calls that have no signature as exempt (Gemini).
	ThoughtSignatures bool
	// ToolsInInput gives Responses its tools in an additional_tools item (a ChatGPT subscription).
	ToolsInInput bool
}
