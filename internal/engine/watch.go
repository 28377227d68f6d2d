package engine

import (
	"context"
	"iter"
	"slices"

	"github.com/heddle-agent/heddle/internal/store"
	"github.com/heddle-agent/heddle/record"
)

// Watcher follows a session's events. It has one user at a time.
type Watcher struct {
	e     *Engine
	inbox *inbox
	// seen is the last entry that Next has returned.
	seen record.EntryID
	// behind says that the store has entries that are not in the inbox.
	behind bool
	ready  []record.Event
}

// Watch follows the entries after the given one and, with previews, the text of
// replies and calls as it comes. The caller must close the watcher.
func (e *Engine) Watch(after record.EntryID, previews bool) *Watcher {
	e.mu.Lock()
	defer e.mu.Unlock()
	w := &Watcher{e: e, inbox: &inbox{previews: previews, wake: make(chan struct{}, 1)}, seen: after, behind: after < e.lastEntry}
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	e.hub.readers = append(e.hub.readers, w.inbox)
	return w
}

// Close ends the watch.
func (w *Watcher) Close() {
	h := &w.e.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readers = slices.DeleteFunc(h.readers, func(in *inbox) bool { return in == w.inbox })
}

// Next waits for the next event. Once the session has stopped and its last
// events have been returned, the error says why it stopped.
func (w *Watcher) Next(ctx context.Context) (record.Event, error) {
	for {
		for len(w.ready) > 0 {
			event := w.ready[0]
			w.ready = w.ready[1:]
			if event.Entry == nil {
				return event, nil
			} else if event.Entry.ID > w.seen {
				w.seen = event.Entry.ID
				return event, nil
			}
		}
		if err := w.fill(ctx); err != nil {
			return record.Event{}, err
		}
	}
}

func (w *Watcher) fill(ctx context.Context) error {
	if w.behind {
		return w.catchUp()
	}
	var stopped error
	select {
	case <-w.inbox.wake:
	case <-w.e.done:
		stopped = w.e.halted
	case <-ctx.Done():
		return ctx.Err()
	}
	if w.ready, w.behind = w.e.hub.take(w.inbox); w.behind {
		w.ready = nil
	} else if len(w.ready) == 0 {
		return stopped
	}
	return nil
}

func (w *Watcher) catchUp() error {
	// Whatever waits in the inbox is in the store too, or previews what is. The
	// lock keeps a commit from falling between the two.
	w.e.mu.Lock()
	defer w.e.mu.Unlock()
	entries, err := w.e.store.Entries(w.seen, pageSize)
	if err != nil && w.e.halted != nil {
		return w.e.halted
	} else if err != nil {
		return err
	}
	for i := range entries {
		w.ready = append(w.ready, entryEvent(&entries[i]))
	}
	if w.behind = len(entries) == pageSize; !w.behind {
		w.ready = append(w.ready, current(w.e.hub.take(w.inbox))...)
	}
	return nil
}

// current keeps the previews that no entry of their strand has overtaken.
func current(events []record.Event, _ bool) []record.Event {
	overtaken := map[string]bool{}
	var kept []record.Event
	for _, e := range slices.Backward(events) {
		if e.Entry != nil {
			overtaken[e.Strand] = true
		} else if !overtaken[e.Strand] {
			kept = append(kept, e)
		}
	}
	slices.Reverse(kept)
	return kept
}

const pageSize = 128

// Entries yields the entries that follow after, reading a page at a time.
func Entries(r *store.Reader, after record.EntryID) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		for last := after; ; {
			page, err := r.Entries(last, pageSize)
			if err != nil {
				yield(record.Entry{}, err)
				return
			}
			for _, e := range page {
				if last = e.ID; !yield(e, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}
