package planner

import (
	"fmt"
	"time"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// RetryPolicy bounds the attempts at one reply.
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

// Failed answers a [Request] that failed.
type Failed struct {
	Err     *model.Error
	Charges []record.Charge
	Jitter  float64
}

func (f Failed) apply(s *step) error {
	run, policy := s.settle(f.Charges), s.env.Retry
	run.Begun, run.Ask.Prepared = true, true
	run.Ask.Failures++
	switch {
	case run.Aborted:
	case f.Err.Kind != model.Transient:
		s.end(record.Failed, f.Err.Error())
	case f.Err.RetryAfter > policy.Patience:
		s.end(record.Failed, fmt.Sprintf("%v (the provider asks for a wait of %v, so try again then)", f.Err, f.Err.RetryAfter.Round(time.Second)))
	case run.Ask.Failures >= policy.Attempts:
		s.end(record.Failed, fmt.Sprintf("%v (gave up after %d attempts)", f.Err, run.Ask.Failures))
	default:
		run.Ask.NotBefore = s.env.Now.Add(policy.wait(run.Ask.Failures, f.Err.RetryAfter, f.Jitter))
		s.write(record.Entry{Kind: record.KindRetry, Retry: &record.Retry{
			Attempt: run.Ask.Failures, Of: policy.Attempts, Reason: f.Err.Error(), At: run.Ask.NotBefore,
		}})
	}
	return nil
}
