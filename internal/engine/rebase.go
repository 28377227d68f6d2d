package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/planner"
	"github.com/heddle-agent/heddle/internal/window"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

const (
	// summaryPatience is how many failed attempts a step waits through for a summary.
	summaryPatience = 2
	// summaryTrims is how often a summary request that overflows is halved.
	summaryTrims = 5
	// roomy stands in for a window that is unknown, in tokens.
	roomy = 100_000
)

// rebase changes the prefix, if the first of models cannot take it as it is or the
// user has asked. It returns no event if there is nothing to do.
func (j *job) rebase(ctx context.Context, r planner.Request, models []model.Model, w *window.Window) (planner.Event, error) {
	info, pin := models[0].Info(), w.Pin()
	switch r.Ask.Repairs.Due {
	case model.BadReasoning:
		return planner.Rebased{Pin: &pin}, nil
	case model.BadImages:
		pin.Imageless = max(pin.Imageless, w.ImagesRefused(j.run))
		return planner.Rebased{Pin: &pin}, nil
	case model.Overflow:
		return j.compact(ctx, r, models, w, record.OnOverflow)
	}
	switch {
	case r.Compact:
		return j.compact(ctx, r, models, w, record.OnRequest)
	case !r.Ask.Compacted && w.Over(j.e.budget(info)):
		return j.compact(ctx, r, models, w, record.AtThreshold)
	}
	if before := w.ImagesOver(info.Images, j.run); !info.TextOnly && before > pin.Imageless {
		pin.Imageless = before
		return planner.Rebased{Pin: &pin}, nil
	}
	return nil, nil
}

func (j *job) compact(ctx context.Context, r planner.Request, models []model.Model, w *window.Window, cause record.Cause) (planner.Event, error) {
	info := models[0].Info()
	budget := j.e.budget(info)
	threshold, atLeast := cmp.Or(budget.Threshold, roomy), 0
	if cause == record.OnOverflow {
		// Whatever was counted, the request was too large, and the window may not be what it was thought to be.
		if atLeast = r.Ask.Repairs.Window; atLeast == 0 {
			threshold = min(threshold, w.Size()*3/4)
		} else {
			threshold = min(threshold, window.NewBudget(atLeast, info.MaxOutput, 0).Threshold)
		}
	}
	cut, err := w.Cut(cause, threshold, atLeast, j.run)
	switch {
	case err == nil:
	case cause == record.OnOverflow || cause == record.AtThreshold && budget.Window > 0 && w.Used() > budget.Window:
		return nil, fmt.Errorf("the request does not fit the context window of %s, and %w; send less at once, or use a model with a larger window", info.Name, err)
	default:
		return planner.Rebased{Compacted: true}, nil // the threshold is cautious, so the provider may yet take it
	}

	summary, err := j.summarise(ctx, cut, models, threshold)
	whyNone := ""
	if err != nil {
		if ctx.Err() != nil || failure(err).Kind == model.Transient && j.patient(r, failure(err)) {
			return nil, err
		}
		whyNone = err.Error()
	}
	carried, err := j.gather(ctx, func(f Feature) TextHook { return f.Checkpoint })
	if err != nil {
		return nil, err
	}
	rebased := planner.Rebased{Compacted: true, Checkpoint: new(cut.Checkpoint(summary, whyNone, carried)), Charges: j.charges}

	// The cache is lost anyway, and notes that brought the system prompt up to date may be too.
	current := w.Pin()
	pin, err := j.newPin(ctx, model.Info{Name: current.Model, ContextWindow: current.Window}, current)
	if pin.System != current.System {
		rebased.Pin = pin
	}
	return rebased, err
}

// patient reports whether a summary is worth waiting for, with an attempt still left for the reply.
func (j *job) patient(r planner.Request, err *model.Error) bool {
	policy := j.e.config.Retry
	return r.Ask.Failures < min(summaryPatience, policy.Attempts-1) && err.RetryAfter <= policy.Patience
}

// summarise asks each model of the summary role, and then the strand's own.
func (j *job) summarise(ctx context.Context, cut window.Cut, own []model.Model, threshold int) (summary string, err error) {
	for i, m := range slices.Concat(j.e.config.Summarize, own) {
		tokens := cmp.Or(j.e.budget(m.Info()).Threshold, roomy)
		if i == len(j.e.config.Summarize) {
			tokens = min(tokens, threshold)
		}
		if summary, err = j.summariseWith(ctx, m, cut, tokens); err == nil || ctx.Err() != nil {
			break
		}
	}
	return summary, err
}

func (j *job) summariseWith(ctx context.Context, m model.Model, cut window.Cut, tokens int) (string, error) {
	for trims := 0; ; trims++ {
		req := cut.SummaryRequest(tokens)
		reply, err := j.attempt(ctx, m, req, record.ForSummary, nil)
		switch summary := strings.TrimSpace(reply.Message.Text()); {
		case err != nil && failure(err).Kind == model.Overflow && trims < summaryTrims:
			tokens = min(tokens, window.Size(req), cmp.Or(failure(err).Window, tokens)) / 2
		case err != nil:
			return "", err
		case summary == "" || reply.Stop == model.StopRefusal:
			return "", errors.New(m.Info().Name + " gave no summary")
		default:
			return summary, nil
		}
	}
}
