package transcript

import (
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle/record"
)

// HookOccasion says when a hook runs.
func HookOccasion(k record.Hook) string {
	text := string(k.Event)
	if k.Matcher != "" && k.Matcher != "*" {
		text += " of " + k.Matcher
	}
	if k.If != "" {
		text += " if " + k.If
	}
	if k.Async {
		text += " (async)"
	}
	return text
}

// HookCommand is all that a hook runs. It is not yet [Safe].
func HookCommand(k record.Hook) string {
	if k.Args == nil {
		return k.Command
	}
	words := fmt.Sprintf("%q", append([]string{k.Command}, k.Args...))
	return strings.TrimSuffix(words[1:], "]")
}
