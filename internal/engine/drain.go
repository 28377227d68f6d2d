package engine

import (
	"context"
	"slices"

	"github.com/heddle-agent/heddle/record"
)

// Drain pauses the engine, and waits until ctx ends for the calls under way to finish or to ask a question.
func (e *Engine) Drain(ctx context.Context) {
	e.mu.Lock()
	e.paused = true
	last := e.lastEntry
	e.mu.Unlock()
	w := e.Watch(Watch{After: last})
	defer w.Close()
	for slices.ContainsFunc(e.Live(), func(s record.StrandInfo) bool { return len(s.Calling) > len(s.Questions) }) {
		if _, err := w.Next(ctx); err != nil {
			return
		}
	}
}

// Err says why the engine takes no more work, or is nil.
func (e *Engine) Err() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.refusal()
}

// Recall returns the receipt that is kept under a key of [Write.Once]. It is not Repeated if there is none.
func (e *Engine) Recall(key string) (Receipt, error) { return e.recall([]string{key}) }
