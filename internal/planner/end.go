package planner

import (
	"slices"

	"github.com/heddle-agent/heddle/record"
)

func (s *step) advanceEnding() bool {
	run := s.run()
	switch {
	case run.Aborted:
		return s.end(record.Aborted, "")
	case s.steered():
		s.keepGoing()
		return true
	case !s.env.Reviewed:
		return s.end(record.Completed, "")
	}
	s.begin(Review{Answer: run.Answer})
	return false
}

func (s *step) steered() bool {
	return slices.ContainsFunc(s.Strand.Queue, func(q record.Queued) bool { return q.Run == "" })
}

func (s *step) keepGoing() {
	s.run().Answer = ""
	s.enter(Asking)
}

// Reviewed answers [Review]. Notes keep the run going.
type Reviewed struct {
	// Answer is the run's answer, as the hooks left it.
	Answer string
	Notes  []record.Input
	Err    error
}

func (r Reviewed) apply(s *step) error {
	run := s.settle(nil)
	run.Answer = r.Answer
	for _, note := range r.Notes {
		s.writeInput(note)
	}
	switch {
	case run.Aborted:
	case r.Err != nil:
		s.end(record.Failed, r.Err.Error())
	case len(r.Notes) > 0 || s.steered():
		s.keepGoing()
	default:
		s.end(record.Completed, "")
	}
	return nil
}

// end closes the run and starts the next. An abort holds the queue instead: whoever
// stopped the run does not expect what was lined up behind it to start.
func (s *step) end(status record.Status, reason string) bool {
	run := s.run()
	if status != record.Aborted {
		s.land() // steers that came too late are there for the next run to read
	}
	s.write(record.Entry{Kind: record.KindEnd, Outcome: &record.Outcome{
		Run: run.ID, Status: status, Text: run.Answer, Reason: reason, Steps: run.Steps, Totals: run.Totals,
	}})
	if s.Strand.Run = nil; run.Quiet {
		s.Strand.Compact = false
	} else {
		s.Strand.Last = run.ID
	}
	if status != record.Aborted {
		s.startNext()
	} else if s.Strand.queued(run.Next) >= 0 {
		s.start(run.Next)
	}
	return true
}
