package engine

import (
	"slices"
	"unicode/utf8"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// keptOutput is how much of the end of a call's output a reader gets who joins late.
const keptOutput = 64 << 10

// flight is text that has been shown and has no entry yet, kept for readers who
// join late. The hub's lock guards it.
type flight struct {
	job *job
	// event is each piece of it, less the text.
	event record.Event
	// call is what prints it, unless it is part of a reply.
	call *model.Call
	text []byte
	// ended drops text that comes after its job, which readers would take for another's.
	ended bool
}

// fly starts a flight, and announces its call if it has one.
func (j *job) fly(kind record.EventType, index int, call *model.Call) *flight {
	h := &j.e.hub
	f := &flight{job: j, call: call, event: record.Event{Type: kind, Strand: j.name, Run: j.run, Index: index}}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.flights = append(h.flights, f); call != nil {
		h.send(new(f.start()))
	}
	return f
}

func (f *flight) start() record.Event {
	e := f.event
	e.Type, e.Call = record.EventCall, f.call
	return e
}

// show continues the text.
func (f *flight) show(text string) {
	h := &f.job.e.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if f.ended || text == "" {
		return
	}
	// A reply's first piece replaces whatever a reader has of an attempt that died with its process.
	event := f.event
	if event.Whole = f.call == nil && len(f.text) == 0; f.call == nil {
		f.text = append(f.text, text...)
	} else if f.text = append(f.text, text[max(0, len(text)-2*keptOutput):]...); len(f.text) >= 2*keptOutput {
		f.text = append(f.text[:0], lastOutput(f.text)...)
	}
	for _, in := range h.readers {
		if in.Previews {
			in.add(&event, f, text)
		}
	}
}

func (f *flight) shown() string {
	f.job.e.hub.mu.Lock()
	defer f.job.e.hub.mu.Unlock()
	return string(f.text)
}

func lastOutput(text []byte) []byte {
	start := max(0, len(text)-keptOutput)
	for n := 1; start > 0 && n < utf8.UTFMax && !utf8.RuneStart(text[start]); n++ {
		start++
	}
	return text[start:]
}

// replay appends the events that bring a reader up to date with the flight.
func (f *flight) replay(events []record.Event, previews bool) []record.Event {
	text := f.text
	if f.call != nil {
		events, text = append(events, f.start()), lastOutput(text)
	}
	if previews && len(text) > 0 {
		whole := f.event
		whole.Text, whole.Whole = string(text), true
		events = append(events, whole)
	}
	return events
}

// end takes no more text from a job.
func (h *hub) end(j *job) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, f := range h.flights {
		f.ended = f.ended || f.job == j
	}
}

// land forgets the flights that entries have replaced. The caller holds the engine's
// lock, as it has since the commit, so that no reader joins between the two.
func (h *hub) land() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.flights = slices.DeleteFunc(h.flights, func(f *flight) bool {
		return f.ended && (f.call == nil || !f.job.strand.state.Parked(f.event.Index))
	})
}
