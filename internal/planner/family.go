package planner

import "github.com/heddle-agent/heddle/record"

// Ancestor is what a strand knows of one above it.
type Ancestor struct {
	Errand record.Errand
	// Working says that it has a run open, and Halted that it has been stopped and the strand does not outlast it.
	Working, Halted bool
}

// Billed counts what a descendant has done toward the strand's errand and open run. Its charges are in the ledger under it.
type Billed struct {
	Charges []record.Charge
	Woken   bool
}

func (b Billed) apply(s *step) error {
	for _, c := range b.Charges {
		s.Strand.count(c)
	}
	if b.Woken {
		s.Strand.Errand.Wakes++
	}
	return nil
}

// Charged adds to the ledger what a feature spent on the strand's behalf.
type Charged struct{ Charges []record.Charge }

func (c Charged) apply(s *step) error {
	s.charge(c.Charges...)
	return nil
}

// Stopping reports whether the run can only end, so that it takes no input and its attached children must stop.
func (r *Run) Stopping() bool { return r.Aborted || r.Phase == Joining }

// awaits reports whether the open run has to outlast a child's.
func (s *step) awaits() bool { return s.env.Children && !s.run().Quiet }
