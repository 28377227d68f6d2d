// Package openai speaks OpenAI's Responses API, and the Chat Completions API
// that many other servers offer too.
package openai

import (
	"net/http"
	"time"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// Config describes one model. Only Model is required.
type Config struct {
	// Model is the provider's id, and Name what people call it ("openai/ID",
	// or "openai-chat/ID").
	Model, Name string
	// APIKey and BaseURL default to OPENAI_API_KEY and OPENAI_BASE_URL.
	// A BaseURL set here is sent only the APIKey set here, which may be none.
	APIKey, BaseURL string
	// Getenv reads those two variables and the proxy's. Nil means [os.Getenv].
	Getenv func(string) string
	// ContextWindow and MaxOutput are in tokens. Zero leaves them to the server.
	ContextWindow, MaxOutput int
	Price                    *model.Price
	Thinking                 model.Thinking
	// Headers are set on every request, over the standard ones.
	Headers map[string]string
	// ExtraBody replaces top-level fields of every request. Nil removes one,
	// such as "stream_options" for a server that refuses it.
	ExtraBody map[string]any
	// IdleTimeout fails an attempt after so long a silence (ten minutes).
	IdleTimeout time.Duration
	// HTTPClient, if set, is used with its redirect policy replaced.
	HTTPClient *http.Client
}

const defaultURL = "https://api.openai.com/v1"

// New returns a model that speaks Responses. It does no I/O: Generate reports
// a faulty Config.
func New(c Config) model.Model {
	return newModel(c, wire.Dialect{Name: "openai", Path: "responses", NewEncoder: newResponsesEncoder, NewDecoder: newResponsesDecoder})
}

// NewChat is like [New], for Chat Completions.
func NewChat(c Config) model.Model {
	return newModel(c, wire.Dialect{Name: "openai-chat", Path: "chat/completions", NewEncoder: newChatEncoder, NewDecoder: newChatDecoder})
}

func newModel(c Config, d wire.Dialect) model.Model {
	d.KeyVar, d.URLVar, d.DefaultURL = "OPENAI_API_KEY", "OPENAI_BASE_URL", defaultURL
	d.Header = header
	return wire.New(d, wire.Config(c))
}

func header(key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + key}}
}
