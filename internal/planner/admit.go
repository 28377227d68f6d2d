package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// MaxQueue is the most inputs that may wait on one strand.
const MaxQueue = 1000

var (
	// ErrBusy refuses a prompt for a strand that has a run open.
	ErrBusy = errors.New("a run is open; steer it, queue a follow-up, or abort it")
	// ErrQueueFull refuses an input beyond [MaxQueue].
	ErrQueueFull = record.Invalidf("%d inputs are already queued; wait for the run to take them", MaxQueue)
)

// Admit offers an input to the strand.
type Admit struct {
	Input    record.Input
	Delivery record.Delivery
}

func (a Admit) apply(s *step) error {
	open := s.run()
	switch {
	case open != nil && a.Delivery == record.Prompt:
		return ErrBusy
	case open != nil && len(s.Strand.Queue) >= MaxQueue:
		return ErrQueueFull
	}
	s.Strand.Inputs++
	q := record.Queued{Number: s.Strand.Inputs, Input: a.Input}
	// A run that is being aborted can take nothing more, so a steer follows it.
	if open != nil && !open.Aborted && a.Delivery == record.Steer {
		open.Limits = cmp.Or(a.Input.Limits, open.Limits)
		s.Run = open.ID
	} else {
		q.Run = record.NewRunID(s.Strand.Name, q.Number)
		s.Run = q.Run
	}
	s.Strand.Queue = append(s.Strand.Queue, q)
	switch {
	case open != nil && open.Aborted:
		open.Next = cmp.Or(open.Next, q.Run)
	case open != nil:
	case a.Delivery == record.FollowUp:
		s.startNext()
	default:
		s.start(q.Run)
	}
	return nil
}

// Resume goes on with whatever the strand has left: its open run, or else its held queue.
type Resume struct {
	// Limits, if not zero, replace those of the run.
	Limits record.Limits
}

func (r Resume) apply(s *step) error {
	if s.run() == nil && len(s.Strand.Queue) > 0 && !s.startNext() {
		s.Strand.Inputs++
		s.start(record.NewRunID(s.Strand.Name, s.Strand.Inputs))
	}
	if run := s.run(); run != nil {
		run.Limits = cmp.Or(r.Limits, run.Limits)
		s.Run = run.ID
	}
	return nil
}

// Proceed changes nothing by itself. It lets a strand that was loaded or paused go on.
type Proceed struct{}

func (Proceed) apply(*step) error { return nil }

// Abort stops a run that is open or queued. For any other it does nothing, so a
// late or repeated abort never reaches a later run.
type Abort struct{ Run record.RunID }

func (a Abort) apply(s *step) error {
	if run := s.run(); run != nil && run.ID == a.Run && !run.Aborted {
		run.Aborted = true
		s.Effects = append(s.Effects, Cancel{})
	} else if i := s.Strand.queued(a.Run); i >= 0 {
		s.withdraw(i)
	}
	return nil
}

// Edit replaces the parts of a queued input.
type Edit struct {
	Number int
	Parts  []model.Part
}

func (e Edit) apply(s *step) error {
	i, err := s.numbered(e.Number)
	if err == nil {
		s.Strand.Queue[i].Input.Parts = e.Parts
	}
	return err
}

// Withdraw takes an input out of the queue.
type Withdraw struct{ Number int }

func (w Withdraw) apply(s *step) error {
	i, err := s.numbered(w.Number)
	if err == nil {
		s.withdraw(i)
	}
	return err
}

func (s *step) numbered(n int) (int, error) {
	i := slices.IndexFunc(s.Strand.Queue, func(q record.Queued) bool { return q.Number == n })
	if i < 0 {
		return 0, fmt.Errorf("%w: input %d is not in the queue; it has been read or withdrawn", ErrStale, n)
	}
	return i, nil
}

func (s *step) withdraw(i int) {
	run := s.Strand.Queue[i].Run
	if s.Strand.Queue = slices.Delete(s.Strand.Queue, i, i+1); run != "" {
		outcome := record.Outcome{Run: run, Status: record.Aborted, Reason: "withdrawn before it started"}
		s.write(record.Entry{Kind: record.KindEnd, Run: run, Outcome: &outcome})
	}
}

// startNext starts the oldest follow-up, if there is one.
func (s *step) startNext() bool {
	i := slices.IndexFunc(s.Strand.Queue, func(q record.Queued) bool { return q.Run != "" })
	if i >= 0 {
		s.start(s.Strand.Queue[i].Run)
	}
	return i >= 0
}

func (s *step) start(id record.RunID) {
	s.Strand.Run = &Run{ID: id, Phase: Asking}
	if i := s.Strand.queued(id); i >= 0 {
		s.run().Limits = s.Strand.Queue[i].Input.Limits
	}
	s.land()
}

// land moves the open run's own input and all steers into the tree, in the
// order of their admission, and reports whether there were any.
func (s *step) land() bool {
	run, before := s.run(), len(s.Strand.Queue)
	s.Strand.Queue = slices.DeleteFunc(s.Strand.Queue, func(q record.Queued) bool {
		if q.Run != "" && q.Run != run.ID {
			return false
		}
		s.writeInput(q.Input)
		run.Quiet = false
		if !q.Input.Note {
			run.Streak = Streak{} // a person's word gives the model a fresh start
		}
		return true
	})
	return len(s.Strand.Queue) < before
}
