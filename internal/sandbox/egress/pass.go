package egress

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// maxHosts bounds the hosts that one command can have a person asked about.
const maxHosts = 64

// pass is what one command may reach.
type pass struct {
	ctx    context.Context
	cancel context.CancelFunc
	ask    func(ctx context.Context, target string) bool
	asking sync.WaitGroup

	mu      sync.Mutex
	answers map[string]*answer
	asked   int
	refused []string
}

// answer is settled once its channel is closed.
type answer struct {
	settled chan struct{}
	allowed bool
}

func newPass(ctx context.Context, granted []string, ask func(context.Context, string) bool) *pass {
	p := &pass{ask: ask, answers: map[string]*answer{}}
	p.ctx, p.cancel = context.WithCancel(ctx)
	for _, target := range granted {
		p.answers[target] = &answer{settled: make(chan struct{}), allowed: true}
		close(p.answers[target].settled)
	}
	return p
}

// refusal is an error that the command sees as 403.
type refusal struct{ error }

// consent returns nil if the command may connect to target. It asks once for each.
func (p *pass) consent(target string) error {
	p.mu.Lock()
	a, known := p.answers[target]
	ask := !known && p.ask != nil && p.asked < maxHosts && p.ctx.Err() == nil
	if ask {
		a = &answer{settled: make(chan struct{})}
		p.answers[target] = a
		p.asked++
		p.asking.Add(1)
	}
	p.mu.Unlock()
	if ask {
		p.settle(target, a)
	}
	if a != nil {
		if <-a.settled; a.allowed {
			return nil
		}
	}
	return p.refuse(target, "Refused by the sandbox.")
}

func (p *pass) settle(target string, a *answer) {
	defer p.asking.Done()
	defer close(a.settled)
	a.allowed = p.ask(p.ctx, target)
}

// holds reports whether target has been allowed already.
func (p *pass) holds(target string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a := p.answers[target]; a != nil {
		select {
		case <-a.settled:
			return a.allowed
		default:
		}
	}
	return false
}

func (p *pass) refuse(target, why string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxHosts && !slices.Contains(p.refused, target) {
		p.refused = append(p.refused, target)
	}
	return refusal{errors.New(why)}
}

// end cuts the command's connections, withdraws its questions and returns what it was refused.
func (p *pass) end() []string {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.asking.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	refused := slices.Clone(p.refused)
	for target, a := range p.answers {
		if !a.allowed {
			refused = append(refused, target)
		}
	}
	slices.Sort(refused)
	return slices.Compact(refused)
}
