// Package anthropic speaks the Anthropic Messages API.
package anthropic

import (
	"net/http"
	"time"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// Config describes one model. Only Model is required.
type Config struct {
	// Model is the provider's id, and Name what people call it ("anthropic/ID").
	Model, Name string
	// APIKey and BaseURL default to ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL.
	// A BaseURL set here is sent only the APIKey set here, which may be none.
	APIKey, BaseURL string
	// Getenv reads those two variables and the proxy's. Nil means [os.Getenv].
	Getenv func(string) string
	// ContextWindow and MaxOutput are in tokens. The API demands an output
	// limit: the default is 32,000, or a quarter of the window if that is less.
	ContextWindow, MaxOutput int
	Price                    *model.Price
	Thinking                 model.Thinking
	// Headers are set on every request, over the standard ones.
	Headers map[string]string
	// ExtraBody replaces top-level fields of every request. Nil removes one.
	ExtraBody map[string]any
	// IdleTimeout fails an attempt after so long a silence (ten minutes).
	IdleTimeout time.Duration
	// HTTPClient, if set, is used with its redirect policy replaced.
	HTTPClient *http.Client
}

const defaultMaxOutput = 32000

// New returns the model. It does no I/O: Generate reports a faulty Config.
func New(c Config) model.Model {
	if c.MaxOutput <= 0 {
		c.MaxOutput = defaultMaxOutput
		if c.ContextWindow > 0 {
			c.MaxOutput = min(c.MaxOutput, c.ContextWindow/4)
		}
	}
	return wire.New(wire.Dialect{
		Name: "anthropic", KeyVar: "ANTHROPIC_API_KEY", URLVar: "ANTHROPIC_BASE_URL",
		DefaultURL: "https://api.anthropic.com", Path: "v1/messages",
		Header: header, NewEncoder: newEncoder, NewDecoder: newDecoder,
	}, wire.Config(c))
}

// header pins the version that this package speaks, and that compatible
// servers know.
func header(key string) http.Header {
	h := http.Header{"Anthropic-Version": {"2023-06-01"}}
	if key != "" {
		h.Set("X-Api-Key", key)
	}
	return h
}
