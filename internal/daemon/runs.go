package daemon

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// CheckJail implements [protocol.Server].
func (s *Server) CheckJail(ctx context.Context, id string) error {
	r, err := s.resident(id)
	if err != nil {
		return err
	}
	return r.Workspace.Check(ctx)
}

// drive calls f with an open session, for one caller at a time.
func (s *Server) drive(id string, f func(*resident, record.StrandInfo) (record.RunID, error)) (record.RunID, error) {
	r, err := s.resident(id)
	if err != nil {
		return "", err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	main, err := r.Info()
	if err != nil {
		return "", err
	}
	return f(r, main)
}

// Send implements [protocol.Server].
func (s *Server) Send(_ context.Context, req protocol.SendRequest) (record.RunID, error) {
	return s.drive(req.Session, func(r *resident, main record.StrandInfo) (_ record.RunID, err error) {
		req.Input.Parts, err = r.Clean(req.Input.Parts)
		// A schema lasts for one task, which an input that joins its run is part of.
		if err == nil && (req.OutputSchema != "" || main.Open == "") {
			err = r.SetOutputSchema(req.OutputSchema)
		}
		if err != nil {
			return "", protocol.Invalid(err)
		}
		return r.send(req.Delivery, req.Input)
	})
}

func (r *resident) send(how record.Delivery, in record.Input) (record.RunID, error) {
	if r.Settings.Title == "" {
		r.Settings.Title = title(model.Message{Parts: in.Parts}.Text())
	}
	in.Limits = r.limits()
	receipt, err := r.Commit(heddle.Deliver(heddle.Main, how, in))
	if err != nil {
		return "", err
	}
	return receipt.Runs[0].ID, nil
}

func (r *resident) limits() record.Limits {
	// Negative lifts the limit of a run that is open, where zero would leave it.
	return record.Limits{Steps: cmp.Or(r.Settings.MaxSteps, -1), CostUSD: r.Settings.MaxCost}
}

// title is the start of a session's first request.
func title(prompt string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(prompt), "\n")
	return strings.TrimSpace(strings.ToValidUTF8(line[:min(len(line), 160)], ""))
}

// Resume implements [protocol.Server].
func (s *Server) Resume(_ context.Context, id string) (record.RunID, error) {
	return s.drive(id, (*resident).resume)
}

func (r *resident) resume(main record.StrandInfo) (record.RunID, error) {
	if _, err := r.Commit(); err != nil {
		return "", err
	}
	if run, err := r.Resume(r.limits()); err != nil {
		return "", err
	} else if run != nil {
		return run.ID, nil
	} else if main.Open != "" {
		return main.Open, nil // it ended just now
	}
	switch outcome, err := r.Outcome(main.Last); {
	case err != nil:
		return "", err
	case outcome == nil:
		return "", protocol.Invalid(errors.New("the session has nothing to go on with; give a prompt"))
	case outcome.Status == record.Completed:
		return main.Last, nil
	}
	nudge := heddle.Text("The last run stopped before its task was done, and the user wants you to go on with it.")
	nudge.Note = true
	return r.send(record.Prompt, nudge)
}

// Compact implements [protocol.Server].
func (s *Server) Compact(_ context.Context, id string) (record.RunID, error) {
	return s.drive(id, func(r *resident, _ record.StrandInfo) (record.RunID, error) {
		if _, err := r.Commit(); err != nil {
			return "", err
		}
		run, err := r.Compact()
		if err != nil {
			return "", err
		}
		return run.ID, nil
	})
}

// Abort implements [protocol.Server].
func (s *Server) Abort(_ context.Context, ref protocol.RunRef) error {
	r, err := s.resident(ref.Session)
	if err != nil {
		return err
	}
	return r.Run(ref.Run).Abort()
}

// Events implements [protocol.Server].
func (s *Server) Events(ctx context.Context, req protocol.EventsRequest) iter.Seq2[record.Event, error] {
	r, err := s.resident(req.Session)
	if err != nil {
		return func(yield func(record.Event, error) bool) { yield(record.Event{}, err) }
	}
	return r.Events(ctx, heddle.Watch{After: req.After, Previews: req.Previews})
}
