package engine

import (
	"context"
	"slices"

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
	// calls has, by strand, the calls of the latest reply that Next has announced.
	calls map[string][]int
}

// Watch says what a [Watcher] follows.
type Watch struct {
	After             record.EntryID
	Previews, Changes bool
}

// Watch starts to follow the session. The caller must close the watcher.
func (e *Engine) Watch(watch Watch) *Watcher {
	e.mu.Lock()
	defer e.mu.Unlock()
	// The first hint covers whatever changed between the caller's last look and now.
	in := &inbox{Watch: watch, wake: make(chan struct{}, 1), lagged: true, changed: watch.Changes}
	w := &Watcher{e: e, inbox: in, seen: watch.After, behind: watch.After < e.lastEntry, calls: map[string][]int{}}
	e.hub.mu.Lock()
	e.hub.readers = append(e.hub.readers, in)
	e.hub.mu.Unlock()
	if !w.behind {
		w.ready = e.hub.rejoin(in)
	}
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
			if w.ready[0], w.ready = (record.Event{}), w.ready[1:]; w.news(event) {
				return event, nil
			}
		}
		if err := w.fill(ctx); err != nil {
			return record.Event{}, err
		}
	}
}

// news notes an event, and reports whether it is one that catching up has not repeated.
func (w *Watcher) news(e record.Event) bool {
	switch {
	case e.Entry != nil && e.Entry.ID <= w.seen, e.Call != nil && slices.Contains(w.calls[e.Strand], e.Index):
		return false
	case e.Call != nil:
		w.calls[e.Strand] = append(w.calls[e.Strand], e.Index)
	case e.Entry != nil:
		if w.seen = e.Entry.ID; e.Entry.Kind == record.KindReply {
			delete(w.calls, e.Strand)
		}
	}
	return true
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
	if w.ready, w.behind = w.e.hub.take(w.inbox); !w.behind && len(w.ready) == 0 {
		return stopped
	}
	return nil
}

func (w *Watcher) catchUp() error {
	// The lock keeps a commit from falling between the last page and what is in flight.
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
		w.ready = append(w.ready, w.e.hub.rejoin(w.inbox)...)
	}
	return nil
}

const pageSize = 128
