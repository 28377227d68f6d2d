package sandbox

import (
	"context"
	"errors"
	"sync"
)

// ErrUnavailable is wrapped by the errors that say why no jail can be built.
var ErrUnavailable = errors.New("the sandbox is unavailable")

// Sandbox holds one session's commands and file operations to a policy. It is
// safe for concurrent use.
type Sandbox struct {
	policy  *policy
	guard   *guard
	private *private
	spare   spare
	skipper *skipper
	environ func() environ
	// start makes a runner. Tests replace it to play an older kernel.
	start func(*policy, *rules) (runner, error)

	mu     sync.Mutex
	launch *launch
	closed bool
}

// launch is one attempt to start a runner. Its fields are set once ready is closed.
type launch struct {
	ready  chan struct{}
	runner runner
	err    error
}

// Open computes the policy, and refuses a bad one. It starts nothing.
func Open(cfg Config) (*Sandbox, error) {
	p, err := newPolicy(cfg)
	if err != nil {
		return nil, err
	}
	return &Sandbox{
		policy: p, guard: newGuard(p), private: &private{policy: p},
		skipper: &skipper{policy: p, untracked: map[string]lookedAt{}},
		environ: sync.OnceValue(p.commandEnviron), start: startRunner,
	}, nil
}

// Warm starts the jail in the background, so that the first command need not wait.
func (s *Sandbox) Warm() { s.launched() }

// Check waits for the jail. If there can be none, the error wraps
// ErrUnavailable and says why, and how to fix it.
func (s *Sandbox) Check(ctx context.Context) error {
	_, err := s.runner(ctx)
	return err
}

// launched returns the current launch, making one if need be, or nil after Close.
func (s *Sandbox) launched() *launch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.launch != nil || s.closed {
		return s.launch
	}
	l := &launch{ready: make(chan struct{})}
	s.launch = l
	go func() {
		defer close(l.ready)
		if l.err = s.private.acquire(); l.err != nil {
			return
		}
		var r *rules
		if r, l.err = s.guard.refresh(); l.err == nil {
			l.runner, l.err = s.start(s.policy, r)
		}
	}()
	return l
}

// runner returns a live runner. A failed or dead one is forgotten, so the next
// call tries again: the user may have applied the remedy meanwhile.
func (s *Sandbox) runner(ctx context.Context) (runner, error) {
	for retried := false; ; retried = true {
		l := s.launched()
		if l == nil {
			return nil, errClosed
		}
		select {
		case <-l.ready:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if l.err == nil && (retried || l.runner.alive()) {
			return l.runner, nil
		}
		s.mu.Lock()
		if s.launch == l {
			s.launch = nil
		}
		s.mu.Unlock()
		if l.err != nil {
			return nil, l.err
		}
		l.runner.close()
	}
}

// Close ends every process, TERM first, and waits for them.
func (s *Sandbox) Close() error {
	err := s.skipper.close()
	s.mu.Lock()
	l := s.launch
	s.launch, s.closed = nil, true
	s.mu.Unlock()
	s.spare.close()
	if l != nil {
		if <-l.ready; l.err == nil {
			l.runner.close()
		}
	}
	s.guard.close()
	return errors.Join(err, s.private.release())
}

// unavailable is why no jail can be built.
type unavailable struct{ why, remedy string }

func (u *unavailable) Error() string {
	return ErrUnavailable.Error() + ": " + u.why + ". " + u.remedyOrOptOut()
}

func (u *unavailable) remedyOrOptOut() string {
	return u.remedy + " To run commands unconfined instead, pass --no-sandbox."
}

func (u *unavailable) Unwrap() error { return ErrUnavailable }
