// Package messages is the dialect of Anthropic's Messages API, which Anthropic,
// Bedrock and Vertex each serve in their own envelope.
package messages

import (
	"net/http"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

const defaultMaxOutput = 32000

// Dialect is the API as Anthropic serves it.
func Dialect() wire.Dialect {
	return wire.Dialect{
		Name: "anthropic", KeyVar: "ANTHROPIC_API_KEY", URLVar: "ANTHROPIC_BASE_URL",
		DefaultURL: "https://api.anthropic.com", Path: "v1/messages",
		// A request holds 32 MB after base64, and 8000 px is allowed only up to 20 images.
		Images: model.ImageLimits{Count: 100, Bytes: 20 << 20, Side: 2000},
		Header: header, Settle: limitOutput, NewEncoder: newEncoder, NewDecoder: newDecoder,
	}
}

// limitOutput sets the limit that the API demands.
func limitOutput(c *model.Config) {
	if c.MaxOutput <= 0 {
		c.MaxOutput = defaultMaxOutput
		if c.ContextWindow > 0 {
			c.MaxOutput = min(c.MaxOutput, c.ContextWindow/4)
		}
	}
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
