// Package bedrock reaches Anthropic's models on Amazon Bedrock.
package bedrock

import (
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// New returns the model. It does no I/O: Generate reports a faulty Config.
func New(c model.Config) model.Model {
	c.Model = ""
	return wire.New(wire.Dialect{Name: "bedrock (not implemented yet)", Header: wire.Bearer}, c)
}
