package permissions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// Bounds on the refusals of one run. Past them nothing more is asked or written.
const (
	maxRepeats  = 3
	maxRefusals = 30
)

// leastGrace lets a question be put before it is withdrawn.
const leastGrace = 50 * time.Millisecond

var (
	errNoCall   = errors.New("it needs approval, which only a tool call can ask for")
	errLeft     = errors.New("nobody is attached any more")
	errRepeated = errors.New("this run has been refused too often to ask again; do without it, or stop and say what you need")
)

// refusal is a need that was not met.
type refusal struct {
	rights []record.Right
	reason error
}

func (r *refusal) Error() string {
	if len(r.rights) == 0 {
		return fmt.Sprintf("not allowed: %v", r.reason)
	}
	return fmt.Sprintf("not allowed to %s: %v", list(r.rights), r.reason)
}

// consent asks for what is needed, and returns nil if it was given.
func (p *Permissions) consent(ctx context.Context, n *need) error {
	answer, err := p.put(ctx, n)
	switch {
	case errors.Is(err, errNoCall) || errors.Is(err, errRepeated):
	case err != nil || answer.Allow:
		return err
	case answer.Author == onAsk:
		err = errors.New(answer.Text)
	case strings.TrimSpace(answer.Text) == "":
		err = fmt.Errorf("%s refused", cmp.Or(answer.Author, "the user"))
	default:
		err = fmt.Errorf("%s refused, saying %q", cmp.Or(answer.Author, "the user"), answer.Text)
	}
	return &refusal{n.question.Rights, err}
}

// Reconsider gives the questions that wait, if nobody is there, what the policy gives new ones.
func (p *Permissions) Reconsider() {
	for _, withdraw := range p.waiting.Range {
		withdraw.(func())()
	}
}

func (p *Permissions) unattended() bool {
	return p.policy().OnAsk != record.AskWait && (p.config.Attended == nil || !p.config.Attended())
}

// put asks a question in the call of ctx, of a person if there is one.
func (p *Permissions) put(ctx context.Context, n *need) (record.Answer, error) {
	for {
		if answer, err := p.putOnce(ctx, n); !errors.Is(err, errLeft) {
			return answer, err
		}
	}
}

func (p *Permissions) putOnce(ctx context.Context, n *need) (record.Answer, error) {
	call := tool.CallFrom(ctx)
	if call.Ask == nil {
		return record.Answer{}, errNoCall
	}
	ask := tool.Ask{Question: *n.question, Underway: underway(ctx)}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	withdraw := func() {
		if p.unattended() {
			cancel(errLeft)
		}
	}
	p.waiting.Store(&ask, withdraw)
	defer p.waiting.Delete(&ask)
	if p.unattended() {
		ask.Given = n.unattended(p.policy().OnAsk)
		defer time.AfterFunc(cmp.Or(p.config.Grace, leastGrace), withdraw).Stop()
	}
	w := wantOf(heddle.RunFrom(ctx), ask)
	if (ask.Given == nil || !ask.Given.Allow) && p.refusals.spent(w) {
		if ask.Given != nil {
			return *ask.Given, nil
		}
		return record.Answer{}, errRepeated
	}
	answer, err := call.Ask(ctx, ask)
	if err == nil && !answer.Allow && (!ask.Words || answer.Author == onAsk) {
		p.refusals.add(w)
	}
	return answer, err
}

// want is what a question is for, however the model rewords its command.
type want struct {
	run record.RunID
	// unattended keeps the counts apart, so that a person who arrives is still asked.
	unattended bool
	digest     [sha256.Size]byte
}

func wantOf(run record.RunID, ask tool.Ask) want {
	what := list(ask.Rights)
	if what == "" {
		what = ask.Text + ask.Action
	}
	return want{run, ask.Given != nil, sha256.Sum256([]byte(what))}
}

// refusals holds those of each strand's latest run. A restart forgets them, which
// costs a few more questions and allows nothing.
type refusals struct {
	mu       sync.Mutex
	byStrand map[string][]want
}

func (r *refusals) spent(w want) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var same, all int
	for _, refused := range r.byStrand[w.run.Strand()] {
		if refused == w {
			same++
		}
		if refused.run == w.run && refused.unattended == w.unattended {
			all++
		}
	}
	return same >= maxRepeats || all >= maxRefusals
}

func (r *refusals) add(w want) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byStrand == nil {
		r.byStrand = map[string][]want{}
	}
	earlier := r.byStrand[w.run.Strand()]
	if len(earlier) > 0 && earlier[0].run != w.run {
		earlier = nil
	}
	r.byStrand[w.run.Strand()] = append(earlier, w)
}
