package record

import "github.com/heddle-agent/heddle/model"

// Event is news from a session. Entries always arrive, once and in order. The
// other types are not stored: a reader that is late or slow gets what is still in flight, as Whole.
type Event struct {
	Type   EventType `json:"type"`
	Strand string    `json:"strand"`
	Run    RunID     `json:"run,omitempty"`

	Entry *Entry      `json:"entry,omitempty"`
	Text  string      `json:"text,omitempty"`
	Call  *model.Call `json:"call,omitempty"`
	// Index is the place in its reply of the call that is starting or printing.
	Index int `json:"index,omitempty"`
	// Whole says that Text is all there is so far, and replaces what came before of
	// its type. Of a call's long output it is the end.
	Whole bool `json:"whole,omitempty"`
}

// EventType says which fields of an [Event] are set.
type EventType string

// The types of event.
const (
	EventEntry     EventType = "entry"     // Entry was committed
	EventText      EventType = "text"      // Text continues the reply in flight
	EventReasoning EventType = "reasoning" // Text continues its reasoning
	EventCall      EventType = "call"      // Call is starting
	EventOutput    EventType = "output"    // Text continues a call's output
	EventChanged   EventType = "changed"   // facts, a queue or a strand's settings may differ
)

// Outcome returns how run ended, if this event is its end.
func (e Event) Outcome(run RunID) (Outcome, bool) {
	if e.Entry == nil || e.Entry.Outcome == nil || e.Entry.Outcome.Run != run {
		return Outcome{}, false
	}
	return *e.Entry.Outcome, true
}
