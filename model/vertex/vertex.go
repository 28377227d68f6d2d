// Package vertex reaches Anthropic's and Google's models on Vertex AI.
package vertex

import (
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// New returns the model. It does no I/O: Generate reports a faulty Config.
func New(c model.Config) model.Model {
	c.Model = ""
	return wire.New(wire.Dialect{Name: "vertex (not implemented yet)", Header: wire.Bearer}, c)
}
