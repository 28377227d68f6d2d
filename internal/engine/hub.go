package engine

import (
	"sync"

	"github.com/heddle-agent/heddle/record"
)

// A reader that falls this far behind loses its backlog and catches up from the store.
const (
	backlogEvents = 1024
	backlogBytes  = 1 << 20
)

// hub passes events to readers without ever waiting for one.
type hub struct {
	mu      sync.Mutex
	readers []*inbox
	flights []*flight
}

// inbox is one reader's backlog. The hub's lock guards it.
type inbox struct {
	Watch
	wake chan struct{}

	events []record.Event
	// tail is the text of the last event, which more text from the same flight joins.
	tail  []byte
	from  *flight
	bytes int
	// lagged says that the reader has to catch up from the store, and gets nothing until it has.
	lagged  bool
	changed bool
}

func entryEvent(e *record.Entry) record.Event {
	return record.Event{Type: record.EventEntry, Strand: e.Strand, Run: e.Run, Entry: e}
}

func (h *hub) publish(e record.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.send(&e)
}

func (h *hub) send(e *record.Event) {
	for _, in := range h.readers {
		in.add(e, nil, "")
	}
}

// changed tells the readers that asked of a commit from outside the engine.
func (h *hub) changed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, in := range h.readers {
		if in.Changes {
			in.changed = true
			in.signal()
		}
	}
}

func (in *inbox) add(e *record.Event, from *flight, text string) {
	switch {
	case in.lagged:
		return
	case len(in.events) >= backlogEvents || in.bytes >= backlogBytes:
		in.events, in.tail, in.from, in.bytes, in.lagged = nil, nil, nil, 0, true
		return
	case len(in.events) == 0:
		in.signal()
	case from != nil && from == in.from:
		if len(in.tail) == 0 {
			in.tail = append(in.tail, in.events[len(in.events)-1].Text...)
		}
		in.tail, in.bytes = append(in.tail, text...), in.bytes+len(text)
		return
	}
	// Readers that keep up share one copy of each text.
	in.seal()
	in.events, in.from, in.bytes = append(in.events, *e), from, in.bytes+len(text)
	in.events[len(in.events)-1].Text = text
}

func (in *inbox) signal() {
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

func (in *inbox) seal() {
	if len(in.tail) > 0 {
		in.events[len(in.events)-1].Text, in.tail = string(in.tail), nil
	}
}

// take empties an inbox, and says whether its reader has to catch up instead.
func (h *hub) take(in *inbox) (events []record.Event, lagged bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if in.lagged {
		return nil, true
	}
	in.seal()
	events, in.events, in.from, in.bytes = in.events, nil, nil, 0
	return in.hint(events), false
}

// rejoin lets events into the inbox of a reader that has every entry, and returns what is in flight.
func (h *hub) rejoin(in *inbox) (events []record.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	in.lagged = false
	for _, f := range h.flights {
		events = f.replay(events, in.Previews)
	}
	return in.hint(events)
}

func (in *inbox) hint(events []record.Event) []record.Event {
	if in.changed {
		events, in.changed = append(events, record.Event{Type: record.EventChanged}), false
	}
	return events
}
