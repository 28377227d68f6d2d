// Package scripted is a model that says what it is told to, for tests and demos.
package scripted

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/model"
)

// Turn is one reply.
type Turn struct {
	Reasoning string
	Text      string
	Calls     []model.Call
	// Stop is [model.StopEnd] by default.
	Stop model.Stop
	// Err fails the attempt, after the text has been streamed.
	Err error
}

// Say is a turn that answers with text.
func Say(text string) Turn { return Turn{Text: text} }

// Call is a turn that calls one tool.
func Call(name string, args any) Turn { return Turn{}.And(name, args) }

// And adds a call to the turn. Arguments that are a string are sent as they are,
// valid or not; any others as JSON.
func (t Turn) And(name string, args any) Turn {
	text, ok := args.(string)
	if !ok {
		encoded, err := json.Marshal(args)
		if err != nil {
			return Turn{Err: err}
		}
		text = string(encoded)
	}
	t.Calls = append(slices.Clip(t.Calls), model.NewCall("", name, text, false))
	return t
}

// Model is a scripted [model.Model].
type Model struct {
	// About is what Info returns.
	About model.Info
	next  func(context.Context, model.Request) Turn
}

// New returns a model that gives these turns in order. It finds its place by
// counting the replies in the request, so it also keeps it across a restart.
func New(turns ...Turn) *Model {
	return Func(func(_ context.Context, req model.Request) Turn {
		if n := Replies(req); n < len(turns) {
			return turns[n]
		}
		return Turn{Err: fmt.Errorf("the script has only %d turns", len(turns))}
	})
}

// Func returns a model that asks next for each turn.
func Func(next func(context.Context, model.Request) Turn) *Model {
	return &Model{About: model.Info{Name: "scripted", Price: &model.Price{}}, next: next}
}

// Replies counts the model's own messages in a request.
func Replies(req model.Request) (n int) {
	for _, m := range req.Messages {
		if m.Role == model.Assistant {
			n++
		}
	}
	return n
}

// Info implements [model.Model].
func (m *Model) Info() model.Info { return m.About }

// Generate implements [model.Model]. It streams a word at a time, and reports a
// token for every four bytes of text.
func (m *Model) Generate(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	turn := m.next(ctx, req)
	if err := ctx.Err(); err != nil {
		return model.Reply{}, err
	}
	message := model.Message{Role: model.Assistant, Origin: m.About.Name}
	for _, part := range []model.Part{{Kind: model.PartReasoning, Text: turn.Reasoning}, model.Text(turn.Text)} {
		if part.Text == "" {
			continue
		}
		message.Parts = append(message.Parts, part)
		for word := range strings.SplitAfterSeq(part.Text, " ") {
			if emit != nil {
				emit(model.Delta{Kind: part.Kind, Text: word})
			}
		}
	}
	if turn.Err != nil {
		return model.Reply{Usage: &model.Usage{}}, turn.Err
	}
	for i, call := range turn.Calls {
		if call.ID == "" {
			call.ID = fmt.Sprintf("call_%d_%d", len(req.Messages), i)
		}
		message.Parts = append(message.Parts, model.Part{Kind: model.PartCall, Call: &call})
	}
	if turn.Stop == "" {
		turn.Stop = model.StopEnd
	}
	usage := model.Usage{Input: int64(len(req.System))/4 + tokens(req.Messages...), Output: tokens(message)}
	return model.Reply{Message: message, Stop: turn.Stop, Usage: &usage}, nil
}

func tokens(messages ...model.Message) int64 {
	size := 0
	for _, m := range messages {
		for _, p := range m.Parts {
			if size += len(p.Text); p.Call != nil {
				size += len(p.Call.Args)
			}
		}
	}
	return int64(size+3) / 4
}
