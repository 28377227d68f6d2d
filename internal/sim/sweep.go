package sim

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/heddle-agent/heddle/internal/engine"
	"github.com/heddle-agent/heddle/internal/store"
	"github.com/heddle-agent/heddle/record"
)

var errDead = errors.New("the simulated process is dead")

// Scenario is a use of the public packages that must come to the same end wherever it crashes.
type Scenario struct {
	// Live is one life of the process. It opens its sessions with ctx, drives them to the end and closes
	// them. At a crash ctx ends and all their commits fail. It is then called again, so its inputs need a Once.
	Live func(ctx context.Context) error
	// Check is called after the life that did not crash.
	Check func()
}

// Sweep plays a fresh scenario for each commit that it makes, once with a crash
// just before that commit and once just after, and last with no crash.
func Sweep(t *testing.T, fresh func(*testing.T) Scenario) {
	sweep(t, func(t *testing.T, play func(*testing.T)) { play(t) }, fresh)
}

// SweepFakeTime is [Sweep] on the clock of [synctest], for a scenario with no process or socket.
func SweepFakeTime(t *testing.T, fresh func(*testing.T) Scenario) { sweep(t, synctest.Test, fresh) }

func sweep(t *testing.T, within func(*testing.T, func(*testing.T)), fresh func(*testing.T) Scenario) {
	for point, reached := 0, true; reached && !t.Failed(); point++ {
		reached = false
		p := &process{left: point/2 + 1, after: point%2 == 1}
		t.Run(fmt.Sprintf("commit %d, stored %t", p.left, p.after), func(t *testing.T) {
			within(t, func(t *testing.T) {
				scenario := fresh(t)
				err := p.live(t.Context(), scenario)
				if reached = p.dead; reached {
					err = (&process{left: -1}).live(t.Context(), scenario)
				}
				if err != nil {
					t.Fatal(err)
				}
				scenario.Check()
			})
		})
		if point == 0 && !reached && !t.Failed() {
			t.Error("the scenario committed nothing; open its sessions with the context that Live is given")
		}
	}
}

// process is the seam of all the sessions of one life.
type process struct {
	mu sync.Mutex
	// left counts down to the commit that it dies at, which is stored if after is set.
	left        int
	after, dead bool
	kill        context.CancelCauseFunc
}

func (p *process) live(ctx context.Context, s Scenario) error {
	ctx, p.kill = context.WithCancelCause(ctx)
	defer p.kill(nil)
	return s.Live(engine.WithSeam(ctx, p))
}

func (*process) Settle(string) {}

func (p *process) Commit(tx store.Tx, commit func(store.Tx) (record.Seq, error)) (record.Seq, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.left--; p.dead {
		return 0, errDead
	} else if p.left != 0 {
		return commit(tx)
	}
	if p.dead = true; p.after {
		_, _ = commit(tx) // nobody is left to hear how it went
	}
	p.kill(errDead)
	return 0, errDead
}
