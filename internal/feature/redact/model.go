package redact

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/model"
)

// Model returns m with its replies redacted, in case it or its gateway repeats a secret.
func (r *Redactor) Model(m model.Model) model.Model { return redacted{m, r} }

type redacted struct {
	model.Model
	r *Redactor
}

func (m redacted) Generate(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	var live *deltas
	if emit != nil {
		live = newDeltas(m.r, emit)
		emit = live.emit
	}
	reply, err := m.Model.Generate(ctx, req, emit)
	switch {
	case live == nil:
	case err == nil:
		_ = live.text.Close()
	case ctx.Err() != nil:
		// What is held back may start a secret, and stays out. The rest is redacted again below, since only the whole shows each remnant.
		reply.Message.Parts = []model.Part{model.Text(live.shown.String())}
	}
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
	// shown is the text, less reasoning, that has been passed on.
	shown strings.Builder
}

func newDeltas(r *Redactor, emit func(model.Delta)) *deltas {
	d := &deltas{}
	d.text = r.Writer(shower(func(text string) {
		if emit(model.Delta{Kind: d.kind, Text: text}); d.kind == model.PartText {
			d.shown.WriteString(text)
		}
	}))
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
