// Package azure reaches OpenAI's models on Azure.
package azure

import (
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// New returns the model. It does no I/O: Generate reports a faulty Config.
func New(c model.Config) model.Model {
	c.Model = ""
	return wire.New(wire.Dialect{Name: "azure (not implemented yet)", Header: wire.Bearer}, c)
}

// NewChat is like [New], for Chat Completions.
func NewChat(c model.Config) model.Model { return New(c) }
