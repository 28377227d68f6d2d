package planner

import (
	"fmt"
	"time"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// maxCuts is how often an answer may run into the output limit and go on.
const maxCuts = 3

func (s *step) advanceAsk() bool {
	run := s.run()
	if run.Ask.Sent {
		run.Ask.Sent = false
		s.charge(record.Charge{Attempt: record.AttemptLost})
	}
	switch {
	case run.Aborted:
		return s.end(record.Aborted, "")
	case run.Quiet && !s.Strand.Compact && !s.steered():
		return s.end(record.Completed, "")
	case run.limit() != "":
		return s.end(record.Limited, run.limit())
	case run.Ask.NotBefore.After(s.env.Now):
		s.begin(Sleep{Until: run.Ask.NotBefore})
	case !s.env.Paused:
		if s.land() {
			run.Answer = ""
		}
		request := Request{Ask: run.Ask, Begun: run.Begun || run.Quiet, Compact: s.Strand.Compact}
		request.Ask.Prepared = run.Ask.Prepared || run.Quiet
		run.Ask.Sent = s.begin(request)
	}
	return false
}

// limit says which of its limits the run has reached, if any.
func (r *Run) limit() string {
	switch l := r.Limits; {
	case l.Steps > 0 && r.Steps >= l.Steps:
		return fmt.Sprintf("the run reached its step limit of %d", l.Steps)
	case l.CostUSD > 0 && r.Totals.CostUSD >= l.CostUSD:
		return fmt.Sprintf("the run reached its cost limit of $%g", l.CostUSD)
	case l.CostUSD > 0 && r.Uncosted:
		return "the run has a cost limit, but a reply's cost is unknown, since its server reported no usage or its model has no price; lift the limit to go on"
	}
	return ""
}

// settle notes that the effect of Asking or Ending has answered.
func (s *step) settle(charges []record.Charge) *Run {
	run := s.run()
	run.busy, run.Ask.Sent = false, false
	s.charge(charges...)
	return run
}

// Woke answers [Sleep].
type Woke struct{}

func (Woke) apply(s *step) error {
	s.settle(nil).Ask.NotBefore = time.Time{}
	return nil
}

// Dropped answers an effect that was cancelled before it had an outcome.
type Dropped struct{ Charges []record.Charge }

func (d Dropped) apply(s *step) error {
	s.settle(d.Charges)
	return nil
}

// Prepared answers a [Request] that was not sent, because this comes first.
type Prepared struct {
	Pin   *record.Pin
	Notes []record.Input
}

func (p Prepared) apply(s *step) error {
	s.settle(nil).hooked()
	s.pin(p.Pin)
	for _, note := range p.Notes {
		s.writeInput(note)
	}
	return nil
}

// Replied answers a [Request] that succeeded.
type Replied struct {
	Reply model.Reply
	Model string
	// Traits has an element for each of the reply's calls.
	Traits  []Traits
	Charges []record.Charge
}

func (r Replied) apply(s *step) error {
	run := s.settle(r.Charges)
	run.Begun = true
	if r.Reply.Stop == model.StopRefusal && !run.Aborted {
		// Left out of the tree: sent back, it would be refused again at every turn.
		run.Answer = r.Reply.Message.Text()
		s.end(record.Failed, "the provider declined to answer; rephrase the request, or use another model")
		return nil
	}
	run.Steps++
	id := s.write(record.Entry{Kind: record.KindReply, Author: r.Model, Message: &r.Reply.Message, Usage: r.Reply.Usage})
	if calls := r.Reply.Message.Calls(); len(calls) > 0 {
		run.Answer, run.Cuts = "", 0
		s.openBatch(id, calls, r.Traits)
		return nil
	}
	run.Streak = Streak{}
	run.Answer += r.Reply.Message.Text()
	s.enter(Asking)
	switch {
	case r.Reply.Stop != model.StopLength && r.Reply.Stop != model.StopPause || run.Aborted:
		run.Cuts = 0
		s.enter(Ending)
	case run.Cuts == maxCuts:
		s.end(record.Limited, fmt.Sprintf("the model's output limit cut its answer short %d times; raise max_output, or ask for less at once", maxCuts+1))
	case r.Reply.Stop == model.StopLength:
		run.Cuts++
		s.writeNote("Your output limit cut that reply short. Continue from exactly where it stopped, repeating nothing.")
	default:
		run.Cuts++
	}
	return nil
}
