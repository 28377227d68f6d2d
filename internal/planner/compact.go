package planner

import (
	"cmp"

	"github.com/heddle-agent/heddle/record"
)

// Compact asks for the strand's history to be compacted before its next request.
// An idle strand gets a run that does only that.
type Compact struct{}

func (Compact) apply(s *step) error {
	if s.run() == nil {
		s.Strand.Inputs++
		s.Strand.Run = &Run{ID: record.NewRunID(s.Strand.Name, s.Strand.Inputs), Phase: Asking, Quiet: true}
	}
	s.Strand.Compact, s.Run = true, s.run().ID
	return nil
}

// Rebased answers a [Request] that was not sent, because the prefix has to change first.
type Rebased struct {
	// Pin is set if it has changed, or if the reasoning bound to the old one is to go.
	Pin *record.Pin
	// Compacted says that compaction was tried. Checkpoint is set if it freed anything.
	Compacted  bool
	Checkpoint *record.Entry
	Charges    []record.Charge
}

func (r Rebased) apply(s *step) error {
	run := s.settle(r.Charges)
	run.hooked()
	run.Ask.Repairs.Due = ""
	s.pin(r.Pin)
	if r.Compacted {
		run.Ask.Compacted, s.Strand.Compact = true, false
	}
	if r.Checkpoint != nil {
		s.Strand.From = cmp.Or(r.Checkpoint.Checkpoint.Keep, s.write(*r.Checkpoint))
	}
	return nil
}

func (s *step) pin(p *record.Pin) {
	if p != nil {
		s.Strand.Pin = s.write(record.Entry{Kind: record.KindPin, Pin: p})
	}
}
