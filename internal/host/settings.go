package host

import (
	"time"

	"github.com/heddle-agent/heddle"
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
	// Model is a name as --model takes it.
	Model string `json:"model"`
	// Config is the file that replaces the user's config.toml.
	Config    string `json:"config,omitempty"`
	MaxSteps  int    `json:"max_steps,omitempty"`
	NoSandbox bool   `json:"no_sandbox,omitempty"`
	AllowHome bool   `json:"allow_home,omitempty"`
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
