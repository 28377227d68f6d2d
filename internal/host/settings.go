package host

import (
	"fmt"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/feature/schema"
	"github.com/heddle-agent/heddle/model"
)

// The host's own facts.
const (
	featureName = "host"
	settingsKey = "settings"
)

// Settings is what a session remembers of how it was started, so that going on
// with it needs nothing said again. It never holds a secret.
type Settings struct {
	Workspace string    `json:"workspace"`
	Title     string    `json:"title"`
	Created   time.Time `json:"created"`
	// Model is the name of the model that the session is pinned to, if it is.
	Model    string          `json:"model,omitempty"`
	Profile  string          `json:"profile,omitempty"`
	Thinking *model.Thinking `json:"thinking,omitempty"`
	// Using is the model that these came to, when the session was last open.
	Using string `json:"using"`
	// Config is the file that replaces the user's config.toml.
	Config string `json:"config,omitempty"`

	MaxSteps  int     `json:"max_steps,omitempty"`
	MaxCost   float64 `json:"max_cost_usd,omitempty"`
	Network   bool    `json:"network,omitempty"`
	NoSandbox bool    `json:"no_sandbox,omitempty"`
	AllowHome bool    `json:"allow_home,omitempty"`
	// OutputSchema belongs to the latest task alone.
	OutputSchema string `json:"output_schema,omitempty"`
}

// Stored reads a session's settings. They are committed with its first input, so
// a session without them fails with [heddle.ErrEmpty].
func Stored(h *heddle.History) (Settings, error) {
	var s Settings
	seq, err := h.FeatureFacts(featureName).Get(settingsKey, &s)
	if err == nil && seq == 0 {
		err = heddle.ErrEmpty
	}
	return s, err
}

// Commit stores the session's settings in one transaction with ops.
func (s *Session) Commit(ops ...heddle.Op) (heddle.Receipt, error) {
	return s.facts.Commit(append(ops, heddle.Put(settingsKey, s.Settings))...)
}

// SetOutputSchema holds the session's answers to a schema, or frees them if it is "".
func (s *Session) SetOutputSchema(text string) (err error) {
	var parsed *schema.Schema
	if text != "" {
		if parsed, err = schema.Parse(text); err != nil {
			return fmt.Errorf("the output schema: %w", err)
		}
	}
	s.Settings.OutputSchema = text
	s.schema.Store(parsed)
	return nil
}
