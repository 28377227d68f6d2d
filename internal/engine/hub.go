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
}

// inbox is one reader's backlog. The hub's lock guards it.
type inbox struct {
	previews bool
	wake     chan struct{}

	events []record.Event
	// tail is the text of the last event, which later text of its kind joins.
	tail   []byte
	bytes  int
	lagged bool
}

func entryEvent(e *record.Entry) record.Event {
	return record.Event{Type: record.EventEntry, Strand: e.Strand, Run: e.Run, Entry: e}
}

func (h *hub) publish(e record.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, in := range h.readers {
		if in.previews || e.Text == "" && (e.Entry != nil || e.Call != nil) {
			in.add(e)
		}
	}
}

func (in *inbox) add(e record.Event) {
	if len(in.events) >= backlogEvents || in.bytes >= backlogBytes {
		in.events, in.tail, in.bytes, in.lagged = nil, nil, 0, true
	}
	in.bytes += len(e.Text)
	text := e.Text
	e.Text = ""
	if n := len(in.events); n == 0 || in.events[n-1] != e {
		in.seal()
		in.events = append(in.events, e)
	}
	in.tail = append(in.tail, text...)
	select {
	case in.wake <- struct{}{}:
	default:
	}
}

func (in *inbox) seal() {
	if len(in.tail) > 0 {
		in.events[len(in.events)-1].Text, in.tail = string(in.tail), in.tail[:0]
	}
}

// take empties an inbox, and says whether it has lost events since the last time.
func (h *hub) take(in *inbox) (events []record.Event, lagged bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	in.seal()
	events, lagged = in.events, in.lagged
	in.events, in.bytes, in.lagged = nil, 0, false
	return events, lagged
}
