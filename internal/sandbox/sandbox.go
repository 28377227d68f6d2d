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
	*family
	// users counts the commands and file operations under way.
	users int

	policy       *policy
	guard        *guard
	private      *private
	spare        spare
	skipper      *skipper
	environ      func() environ
	lacksModules func() bool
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
	unmark func()
}

// Open computes the policy, and refuses a bad one. It starts nothing.
func Open(cfg Config) (*Sandbox, error) {
	p, err := newPolicy(cfg)
	if err != nil {
		return nil, err
	}
	f := &family{}
	f.loopback.outside = hostNetwork(p.environ)
	f.base = f.member(p)
	f.base.private, f.base.start = &private{policy: p}, startRunner
	return f.base, nil
}

// Warm starts the jail in the background, so that the first command need not wait.
func (s *Sandbox) Warm() {
	if _, done, err := s.borrow(terms{}); err == nil {
		defer done()
		s.launched()
	}
}

// Check waits for the jail. If there can be none, the error wraps
// ErrUnavailable and says why, and how to fix it.
func (s *Sandbox) Check(ctx context.Context) error {
	_, done, err := s.borrow(terms{})
	if err == nil {
		defer done()
		_, err = s.runner(ctx)
	}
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
		var r *rules
		if r, l.err = s.rules(); l.err == nil {
			l.unmark = s.policy.markMountPoints(s.base.policy.view)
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
		if l.end(); l.err != nil {
			return nil, l.err
		}
	}
}

// rules returns the rules as they are now.
func (s *Sandbox) rules() (*rules, error) {
	if err := s.private.acquire(); err != nil {
		return nil, err
	}
	return s.guard.refresh()
}

// idle reports whether nothing is using the Sandbox or running in it. The caller holds the family's lock.
func (s *Sandbox) idle() bool {
	if s.users > 0 {
		return false
	}
	s.spare.drop()
	s.mu.Lock()
	l := s.launch
	s.mu.Unlock()
	if l == nil {
		return true
	}
	<-l.ready
	return l.err != nil || l.runner.empty()
}

// rest ends the runner, and lets go of all that the next use can make again.
func (s *Sandbox) rest() {
	s.mu.Lock()
	l := s.launch
	s.launch = nil
	s.mu.Unlock()
	if l != nil {
		l.end()
	}
	s.guard.close()
}

func (l *launch) end() {
	if <-l.ready; l.err == nil {
		l.runner.close()
	}
	if l.unmark != nil {
		l.unmark()
	}
}

func (s *Sandbox) close() error {
	err := s.skipper.close()
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.spare.close()
	s.rest()
	return err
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
