// Package openai speaks OpenAI's Responses API, and the Chat Completions API
// that many other servers offer too.
package openai

import (
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// Config describes one model. Its key and base URL default to OPENAI_API_KEY
// and OPENAI_BASE_URL.
type Config = model.Config

const defaultURL = "https://api.openai.com/v1"

// New returns a model that speaks Responses. It does no I/O: Generate reports
// a faulty Config.
func New(c Config) model.Model {
	return newModel(c, wire.Dialect{Name: "openai", Path: "responses", NewEncoder: newResponsesEncoder, NewDecoder: newResponsesDecoder})
}

// NewChat is like [New], for Chat Completions.
func NewChat(c Config) model.Model {
	return newModel(c, wire.Dialect{
		Name: "openai-chat", Path: "chat/completions", Settle: addKnownQuirks, NewEncoder: newChatEncoder, NewDecoder: newChatDecoder,
	})
}

func newModel(c Config, d wire.Dialect) model.Model {
	d.KeyVar, d.URLVar, d.DefaultURL = "OPENAI_API_KEY", "OPENAI_BASE_URL", defaultURL
	d.Header = wire.Bearer
	d.Images = model.ImageLimits{Count: 500, Bytes: 32 << 20} // a request holds 50 MB after base64
	return wire.New(d, c)
}
