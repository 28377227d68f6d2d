package planner

import (
	"fmt"
	"time"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// RetryPolicy bounds the attempts at one reply. One attempt walks a whole chain of models.
type RetryPolicy struct {
	Attempts int
	// The wait starts at First and doubles up to Longest.
	First, Longest time.Duration
	// Patience is the longest wait that a provider may ask for.
	Patience time.Duration
}

// wait is the pause after the nth failure. Jitter, in [0, 1), takes up to a
// quarter off the backoff, but nothing off what the provider asked for.
func (p RetryPolicy) wait(failures int, hint time.Duration, jitter float64) time.Duration {
	backoff := p.First
	for i := 1; i < failures && backoff < p.Longest; i++ {
		backoff *= 2
	}
	return max(hint, time.Duration(float64(min(backoff, p.Longest))*(1-jitter/4)))
}

// Walk is the progress of one attempt along a chain of models.
type Walk struct {
	// Link is the model to ask. Each attempt starts from the first.
	Link int `json:"link,omitempty"`
	// Hopeful says that some model's failure may pass, and Hint is the longest wait that any such asked for.
	Hopeful bool          `json:"hopeful,omitempty"`
	Hint    time.Duration `json:"hint,omitempty"`
}

// Repairs is how a step has answered refusals of its history.
type Repairs struct {
	// Due is the refusal to repair before the next request, and Window what it stated, if anything.
	Due    model.ErrorKind `json:"due,omitempty"`
	Window int             `json:"window,omitempty"`

	Overflows int `json:"overflows,omitempty"`
	Reasoning int `json:"reasoning,omitempty"`
	Images    int `json:"images,omitempty"`
}

// try schedules the repair of a refusal, and says what it is, unless it has been tried.
func (r *Repairs) try(err *model.Error) (repair string) {
	switch {
	case err.Kind == model.Overflow && r.Overflows < 1:
		r.Overflows, repair = r.Overflows+1, "after compacting"
	case err.Kind == model.BadReasoning && r.Reasoning < 1:
		r.Reasoning, repair = r.Reasoning+1, "without earlier reasoning"
	case err.Kind == model.BadImages && r.Images < 2: // the older ones, and then all
		r.Images, repair = r.Images+1, "with fewer images"
	default:
		return ""
	}
	r.Due, r.Window = err.Kind, err.Window
	return repair
}

// Failed answers a [Request] that failed.
type Failed struct {
	Err     *model.Error
	Charges []record.Charge
	Jitter  float64
	// Model is the one that failed, if it is in a chain, and Next the one after it, if any.
	Model, Next string
}

func (f Failed) apply(s *step) error {
	run, policy := s.settle(f.Charges), s.env.Retry
	if run.hooked(); run.Aborted {
		return nil
	}
	ask, kind := &run.Ask, f.Err.Kind
	retry := record.Retry{Attempt: ask.Failures + 1, Of: policy.Attempts, Reason: f.Err.Error(), At: s.env.Now}
	if f.Model != "" {
		retry.Reason = f.Model + ": " + retry.Reason
	}
	if kind == model.Transient && f.Err.RetryAfter <= policy.Patience {
		ask.Walk.Hopeful, ask.Walk.Hint = true, max(ask.Walk.Hint, f.Err.RetryAfter)
	}
	switch retry.How = ask.Repairs.try(f.Err); {
	case retry.How != "":
	// A head that refuses the request, or its key, is a fault to show and not to route around.
	case f.Next != "" && (kind == model.Transient || kind == model.Quota || ask.Walk.Link > 0):
		ask.Walk.Link++
		retry.How = "on " + f.Next
	case !ask.Walk.Hopeful:
		s.end(record.Failed, retry.Reason+remedy(f.Err))
		return nil
	case retry.Attempt >= policy.Attempts:
		s.end(record.Failed, fmt.Sprintf("%s (gave up after %d attempts)", retry.Reason, retry.Attempt))
		return nil
	default:
		ask.Failures++
		retry.At = s.env.Now.Add(policy.wait(ask.Failures, ask.Walk.Hint, f.Jitter))
		ask.NotBefore, ask.Walk = retry.At, Walk{}
	}
	s.write(record.Entry{Kind: record.KindRetry, Retry: &retry})
	return nil
}

func remedy(err *model.Error) string {
	switch {
	case err.RetryAfter > 0:
		return fmt.Sprintf(" (the provider asks for a wait of %v, so try again then)", err.RetryAfter.Round(time.Second))
	case err.Kind == model.Overflow:
		return " (still, after compacting; check the model's context_window and max_output)"
	}
	return ""
}
