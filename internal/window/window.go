// Package window projects a branch of the session tree into a model request,
// and keeps that projection so that a step costs only what it adds.
package window

import (
	"slices"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// Window is what the model sees of one strand. The zero value is an empty one.
type Window struct {
	pin      record.Pin
	messages []model.Message
	// unbound counts the messages that came before the pin.
	unbound int
	memo    *model.Memo
	// owed are the calls of the last reply that have no result yet.
	owed []model.Call
}

// Add extends the window by the strand's next entries.
func (w *Window) Add(entries ...record.Entry) {
	for _, e := range entries {
		w.pair(e)
		switch {
		case e.Pin != nil:
			w.pin, w.unbound, w.memo = *e.Pin, len(w.messages), &model.Memo{}
		case e.Kind == record.KindNote:
			w.messages = append(w.messages, framed(*e.Message))
		case e.Message != nil:
			w.messages = append(w.messages, *e.Message)
		}
	}
}

// pair answers the calls that a branch left behind by forking before their results.
func (w *Window) pair(next record.Entry) {
	switch {
	case next.Kind == record.KindResult:
		w.owed = w.owed[min(1, len(w.owed)):]
	case next.Message != nil:
		for _, c := range w.owed {
			w.messages = append(w.messages, model.Message{
				Role: model.Tool, CallID: c.ID, ToolName: c.Name, Parts: []model.Part{model.Text("This call's result belongs to another branch of the conversation.")},
			})
		}
		w.owed = next.Message.Calls()
	}
}

// framed marks a note, so that the model does not take it for the user's words.
func framed(note model.Message) model.Message {
	note.Parts = slices.Clone(note.Parts)
	for i, p := range note.Parts {
		if p.Kind == model.PartText {
			note.Parts[i].Text = "<system-note>\n" + p.Text + "\n</system-note>"
		}
	}
	return note
}

// Pin is the prefix in force. It is zero before the first.
func (w *Window) Pin() record.Pin { return w.pin }

// Request returns the window as it is now. Later entries do not change it.
func (w *Window) Request() model.Request {
	return model.Request{
		System: w.pin.System, Tools: w.pin.Tools,
		Messages: slices.Clip(w.messages), Unbound: w.unbound, Memo: w.memo,
	}
}
