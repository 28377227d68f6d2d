package redact

import (
	"context"
	"io"
	"slices"

	"github.com/heddle-agent/heddle/model"
)

// Model returns m with its replies redacted, in case it or its gateway repeats a secret.
func (r *Redactor) Model(m model.Model) model.Model { return redacted{m, r} }

type redacted struct {
	model.Model
	r *Redactor
}

func (m redacted) Generate(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	if emit != nil {
		live := newDeltas(m.r, emit)
		defer live.text.Close()
		emit = live.emit
	}
	reply, err := m.Model.Generate(ctx, req, emit)
	// Reasoning is signed or has a second copy beside it, so it goes whole.
	reply.Message.Parts = m.r.Parts(slices.DeleteFunc(reply.Message.Parts, func(p model.Part) bool {
		return p.Kind == model.PartReasoning && m.r.Text(p.Text) != p.Text
	}))
	for i, p := range reply.Message.Parts {
		if p.Call != nil {
			call := *p.Call
			call.Args, call.Raw = []byte(m.r.Text(string(call.Args))), m.r.Text(call.Raw)
			reply.Message.Parts[i].Call = &call
		}
	}
	return reply, err
}

// deltas redacts a reply while it streams.
type deltas struct {
	kind model.PartKind
	text io.WriteCloser
}

func newDeltas(r *Redactor, emit func(model.Delta)) *deltas {
	d := &deltas{}
	d.text = r.Writer(shower(func(text string) { emit(model.Delta{Kind: d.kind, Text: text}) }))
	return d
}

func (d *deltas) emit(delta model.Delta) {
	if delta.Text == "" {
		return
	}
	if delta.Kind != d.kind {
		_ = d.text.Close() // what was held back belongs to the part that has ended
		d.kind = delta.Kind
	}
	_, _ = io.WriteString(d.text, delta.Text)
}
