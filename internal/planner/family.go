package planner

import (
	"fmt"

	"github.com/heddle-agent/heddle/record"
)

// Budget is what a run may spend, and what it and its strand's descendants have.
type Budget struct {
	Limit, Spent float64
	// Uncosted says that some reply's cost is unknown.
	Uncosted bool
}

// Budget returns the run's.
func (r *Run) Budget() Budget { return Budget{r.Limits.CostUSD, r.Totals.CostUSD, r.Uncosted} }

func (b Budget) with(charges []record.Charge) Budget {
	for _, c := range charges {
		if b.Uncosted = b.Uncosted || uncosted(c); c.CostUSD != nil {
			b.Spent += *c.CostUSD
		}
	}
	return b
}

func uncosted(c record.Charge) bool { return c.Attempt == record.AttemptAnswered && c.CostUSD == nil }

// reached says why whose run can spend no more, if it cannot.
func (b Budget) reached(whose string) string {
	switch {
	case b.Limit > 0 && b.Spent >= b.Limit:
		return fmt.Sprintf("%s run reached its cost limit of $%g", whose, b.Limit)
	case b.Limit > 0 && b.Uncosted:
		return whose + " run has a cost limit, but a reply's cost is unknown, since its server reported no usage or its model has no price; lift the limit to go on"
	}
	return ""
}

// limit says which limit the open run has reached, its own or an ancestor's, if any.
func (s *step) limit() string {
	run := s.run()
	if l := run.Limits.Steps; l > 0 && run.Steps >= l {
		return fmt.Sprintf("the run reached its step limit of %d", l)
	}
	why := run.Budget().reached("the")
	for i := 0; why == "" && i < len(s.env.Above); i++ {
		why = s.env.Above[i].with(s.Charges).reached("its parent's")
	}
	return why
}

// Billed counts a descendant's charges toward the open run. They are in the ledger under the descendant.
type Billed struct{ Charges []record.Charge }

func (b Billed) apply(s *step) error {
	if run := s.run(); run != nil {
		for _, c := range b.Charges {
			run.count(c)
		}
	}
	return nil
}

// Charged adds to the ledger what a feature spent on the strand's behalf.
type Charged struct{ Charges []record.Charge }

func (c Charged) apply(s *step) error {
	s.charge(c.Charges...)
	return nil
}

func (r *Run) count(c record.Charge) {
	r.Totals, r.Uncosted = r.Totals.With(c), r.Uncosted || uncosted(c)
}

// Stopping reports whether the run can only end, so that it takes no input and its attached children must stop.
func (r *Run) Stopping() bool { return r.Aborted || r.Phase == Joining }

// awaits reports whether the open run has to outlast a child's.
func (s *step) awaits() bool { return s.env.Children && !s.run().Quiet }
