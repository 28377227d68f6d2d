package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
)

const (
	// maxBatch bounds the work that a key can find ahead of it.
	maxBatch = 256
	// batchTime is the least time between batches that are not full. Nobody reads faster, and each costs a frame.
	batchTime = 25 * time.Millisecond
)

// stream runs source off the UI's goroutine, and gives sink what it sends, in batches, until it returns or ctx ends.
func stream[T any](ctx context.Context, source func(send func(T)), sink func([]T) tea.Cmd) tea.Cmd {
	items := make(chan T, 4*maxBatch)
	var next func(notBefore time.Time) tea.Cmd
	next = func(notBefore time.Time) tea.Cmd {
		return func() tea.Msg {
			first, open := <-items
			if !open {
				return nil
			} else if len(items) < maxBatch {
				time.Sleep(time.Until(notBefore))
			}
			batch := []T{first}
			for len(items) > 0 && len(batch) < maxBatch {
				batch = append(batch, <-items)
			}
			return then(func() tea.Cmd {
				if ctx.Err() != nil {
					return nil
				}
				return tea.Batch(sink(batch), next(time.Now().Add(batchTime)))
			})
		}
	}
	return tea.Batch(next(time.Time{}), func() tea.Msg {
		defer close(items)
		source(func(item T) {
			select {
			case items <- item:
			case <-ctx.Done():
			}
		})
		return nil
	})
}
