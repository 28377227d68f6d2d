// Package gemini speaks Google's Gemini API.
package gemini

import (
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/generate"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// Config describes one model. Its key and base URL default to GEMINI_API_KEY
// and GOOGLE_GEMINI_BASE_URL.
type Config = model.Config

// New returns the model. It does no I/O: Generate reports a faulty Config.
func New(c Config) model.Model { return wire.New(generate.Dialect(c.Model), c) }
