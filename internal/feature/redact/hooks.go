package redact

import (
	"context"

	"github.com/heddle-agent/heddle"
)

// Hooks returns f with what it adds to the system prompt, and at a run's start, redacted.
func (r *Redactor) Hooks(f heddle.Feature) heddle.Feature {
	if instructions := f.Instructions; instructions != nil {
		f.Instructions = func(ctx context.Context, turn *heddle.Turn) (string, error) {
			text, err := instructions(ctx, turn)
			return r.Text(text), err
		}
	}
	if start := f.RunStart; start != nil {
		f.RunStart = func(ctx context.Context, turn *heddle.Turn) error {
			note := turn.Note
			turn.Note = func(text string) { note(r.Text(text)) }
			return start(ctx, turn)
		}
	}
	return f
}
