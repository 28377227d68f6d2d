package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/heddle-agent/heddle/internal/planner"
	"github.com/heddle-agent/heddle/internal/window"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// request gets the strand's next reply, unless something must be committed first.
func (j *job) request(ctx context.Context, r planner.Request) planner.Event {
	m, prepared, err := j.prepare(ctx, r)
	switch {
	case ctx.Err() != nil:
		j.discard()
		return planner.Dropped{}
	case err != nil:
		j.discard()
		return planner.Failed{Err: &model.Error{Kind: model.Rejected, Message: err.Error()}}
	case prepared != nil:
		return *prepared
	}
	j.e.mu.Lock()
	req := j.strand.window.Request()
	j.e.mu.Unlock()
	req.CacheKey = j.e.store.ID()

	reply, charge, failure := attempt(ctx, m, req, j.preview)
	charges := []record.Charge{charge}
	switch charge.Attempt {
	case record.AttemptCancelled:
		return planner.Dropped{Charges: charges}
	case record.AttemptFailed:
		return planner.Failed{Err: failure, Charges: charges, Jitter: rand.Float64()}
	}
	return planner.Replied{Reply: reply, Traits: j.e.tools.traits(reply.Message.Calls()), Charges: charges}
}

// prepare calls the hooks that are due and pins the prefix if need be. It returns
// an event only if that left something to commit, which an ordinary step does not.
func (j *job) prepare(ctx context.Context, r planner.Request) (m model.Model, _ *planner.Prepared, err error) {
	err = guard(func() (err error) {
		m, err = j.e.config.Model(j.strand.config.Model)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	pin, err := j.repin(ctx, m)
	if err == nil && !r.Begun {
		err = j.callHooks(ctx, "", func(f Feature) Hook { return f.RunStart })
	}
	if err == nil && !r.Prepared {
		err = j.callHooks(ctx, "", func(f Feature) Hook { return f.BeforeRequest })
	}
	if notes, some := j.staged(); some || pin != nil {
		return m, &planner.Prepared{Pin: pin, Notes: notes}, err
	}
	return m, nil, err
}

// repin returns a new pin, if the strand has none that was made from today's
// model, instructions and tools. What features add to the system prompt may
// change from moment to moment, so it is asked for only then.
func (j *job) repin(ctx context.Context, m model.Model) (*record.Pin, error) {
	current, err := j.e.loadWindow(j.strand)
	if err != nil {
		return nil, err
	}
	s := j.strand
	if s.basis != "" && s.basis == current.Basis {
		return nil, nil
	}
	pin := record.Pin{Model: m.Info().Name, Tools: j.e.tools.specs(s.config.Tools)}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", pin.Model, j.e.config.Instructions, s.config.Instructions, pin.Tools))
	pin.Basis = hex.EncodeToString(sum[:12])
	if s.basis = pin.Basis; s.basis == current.Basis {
		return nil, nil
	}
	var sections []string
	add := func(text string) {
		if text = strings.TrimSpace(text); text != "" {
			sections = append(sections, cleanText(text))
		}
	}
	add(j.e.config.Instructions)
	err = j.callHooks(ctx, "", func(f Feature) Hook {
		if f.Instructions == nil {
			return nil
		}
		return func(ctx context.Context, turn *Turn) error {
			text, err := f.Instructions(ctx, turn)
			add(text)
			return err
		}
	})
	add(s.config.Instructions)
	pin.System = strings.Join(sections, "\n\n")
	return &pin, err
}

// loadWindow reads the strand's branch, once, and returns the pin in force.
func (e *Engine) loadWindow(s *strand) (record.Pin, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s.window == nil {
		branch, err := e.store.Branch(0, s.state.Leaf)
		if err != nil {
			return record.Pin{}, err
		}
		s.window = &window.Window{}
		s.window.Add(branch...)
	}
	return s.window.Pin(), nil
}

// attempt sends one request, and accounts for it however it ends.
func attempt(ctx context.Context, m model.Model, req model.Request, emit func(model.Delta)) (model.Reply, record.Charge, *model.Error) {
	var reply model.Reply
	var info model.Info
	err := guard(func() (err error) {
		info = m.Info()
		if reply, err = m.Generate(ctx, req, emit); err == nil {
			reply.Message = cleanReply(reply.Message)
		}
		return err
	})
	charge := record.Charge{Model: info.Name, Attempt: record.AttemptAnswered, Usage: reply.Usage}
	switch {
	case reply.Usage == nil:
	case *reply.Usage == model.Usage{}:
		charge.CostUSD = new(0.0)
	case info.Price != nil:
		charge.CostUSD = new(info.Price.Cost(*reply.Usage))
	}
	switch {
	case err == nil:
		return reply, charge, nil
	case ctx.Err() != nil:
		charge.Attempt = record.AttemptCancelled
	default:
		charge.Attempt = record.AttemptFailed
	}
	failure, ok := errors.AsType[*model.Error](err)
	if !ok {
		failure = &model.Error{Kind: model.Rejected, Message: err.Error()}
	}
	return reply, charge, failure
}

func (j *job) preview(d model.Delta) {
	kind := record.EventText
	if d.Kind == model.PartReasoning {
		kind = record.EventReasoning
	}
	j.e.hub.publish(record.Event{Type: kind, Strand: j.name, Run: j.run, Text: d.Text})
}
