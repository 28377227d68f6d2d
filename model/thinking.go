package model

import (
	"fmt"
	"strings"
)

// Thinking is how hard a model should reason before it answers.
type Thinking string

// The levels. The zero value leaves the choice to the provider.
const (
	ThinkingDefault Thinking = ""
	ThinkingOff     Thinking = "off"
	ThinkingLow     Thinking = "low"
	ThinkingMedium  Thinking = "medium"
	ThinkingHigh    Thinking = "high"
)

// UnmarshalText reads a level as people write it, "default" included.
func (t *Thinking) UnmarshalText(text []byte) error {
	switch level := Thinking(strings.ToLower(strings.TrimSpace(string(text)))); level {
	case "default":
		*t = ThinkingDefault
	case ThinkingDefault, ThinkingOff, ThinkingLow, ThinkingMedium, ThinkingHigh:
		*t = level
	default:
		return fmt.Errorf("unknown thinking level %q; use default, off, low, medium or high", text)
	}
	return nil
}
