// Package anthropic speaks the Anthropic Messages API.
package anthropic

import (
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/messages"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// Config describes one model. Its key and base URL default to
// ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL.
type Config = model.Config

// New returns the model. It does no I/O: Generate reports a faulty Config.
func New(c Config) model.Model { return wire.New(messages.Dialect(), c) }
