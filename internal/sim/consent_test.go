package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-agent/heddle/internal/engine"
	"github.com/heddle-agent/heddle/internal/planner"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// consents is what the world knows of questions.
type consents struct {
	// edition counts, by tag, the changes to what a guarded call would do.
	edition map[string]int
	// used has the questions whose consent a call was given.
	used map[record.EntryID]bool
	// winners has the author of each answer that was acknowledged.
	winners map[record.EntryID]string
	// shown has the action of each question that a person saw.
	shown map[string]string
}

// harmless is the edition of an action that needs no consent.
const harmless = -1

// guarded does what it has consent for. Its question ignores the end of ctx, so that
// nothing but the engine stands between an abort and the consent.
func (w *world) guarded(ctx context.Context, call tool.Call) (tool.Result, error) {
	tag, edition := decode(call.Args).Tag, 0
	w.locked(func() { edition = w.edition[tag] })
	if edition == harmless {
		return w.perform(ctx, call, tool.Claim{})
	}
	// Calls that start together must ask in an order that the seed decides.
	w.gate("ask " + tag)
	action := fmt.Sprint(tag, " edition ", edition)
	answer, err := call.Ask(context.WithoutCancel(ctx), tool.Ask{Question: record.Question{Text: tag, Action: action}})
	if err != nil {
		return tool.Result{}, err
	} else if !answer.Allow {
		return tool.Errorf("Not run: %s was refused", tag), nil
	}
	w.locked(func() {
		switch shown := w.shown[answer.Digest]; {
		case shown != action:
			w.failf("%s ran with consent to %q", action, shown)
		case w.used[answer.Question]:
			w.failf("%s: its consent was used twice", tag)
		case w.aborted[w.open[call.Strand]]:
			w.failf("%s got consent after its run's abort", tag)
		}
		w.used[answer.Question] = true
	})
	return w.perform(ctx, call, tool.Claim{})
}

func (p *play) pending() (all []record.Pending) {
	for _, s := range p.engine.Strands() {
		if all = append(all, s.Questions...); len(s.Questions) > 0 {
			p.locked(func() {
				if p.aborted[s.Open] {
					p.failf("a question was still open after the abort of %s", s.Open)
				}
			})
		}
	}
	return all
}

func (p *play) alter() {
	for _, q := range p.pending() {
		p.locked(func() {
			if p.edition[q.Text]++; p.script.random("harmless", q.Text).IntN(2) == 0 {
				p.edition[q.Text] = harmless
			}
		})
	}
}

// answer has three people try: one who saw another action, one who decides, and one who comes second and disagrees.
func (p *play) answer(q record.Pending) {
	allow := p.script.random("allow", q.Text).IntN(4) > 0
	p.locked(func() { p.shown[q.Digest] = q.Action })
	for _, a := range []record.Answer{
		{Question: q.ID, Digest: "another", Allow: true, Author: "mistaken"},
		{Question: q.ID, Digest: q.Digest, Allow: allow, Author: "first"},
		{Question: q.ID, Digest: q.Digest, Allow: !allow, Author: "second"},
	} {
		if err := p.do(engine.Answer{Answer: a}); errors.Is(err, planner.ErrStale) || !p.acknowledged(err) {
			continue
		}
		p.locked(func() {
			if a.Author != "first" {
				p.failf("question %d took the %s answer, which came late or was of another action", q.ID, a.Author)
			}
			p.winners[q.ID] = a.Author
		})
	}
}

// checkQuestions wants each question settled once, as was acknowledged, and put only once while its call waited.
func (p *play) checkQuestions(branch []record.Entry) {
	open, asked := map[record.EntryID]bool{}, map[string]bool{}
	for _, e := range branch {
		switch {
		case e.Question != nil:
			if asked[e.Question.Action] {
				p.failf("%s was asked about twice", e.Question.Action)
			}
			open[e.ID], asked[e.Question.Action] = true, true
		case e.Answer != nil:
			id := e.Answer.Question
			if winner, known := p.winners[id]; !open[id] || known && e.Author != winner || p.used[id] && !e.Answer.Allow {
				p.failf("entry %d is not the one answer that question %d was given", e.ID, id)
			}
			delete(open, id)
		case e.Outcome != nil && len(open) > 0:
			p.failf("a question was still open at the end of %s", e.Run)
		}
	}
}

// checkWaiting wants the calls that were waiting for an answer when a process died to be waiting in the next.
func (p *play) checkWaiting(before []string) {
	after := p.pending()
	for _, tag := range before {
		if !slices.ContainsFunc(after, func(q record.Pending) bool { return q.Text == tag }) {
			p.failf("%s was only waiting, and lost its question", tag)
		}
	}
}

// onlyWaiting lists the calls that have asked in this process, and have no answer.
func (p *play) onlyWaiting() (tags []string) {
	for _, q := range p.pending() {
		p.locked(func() {
			if p.gates["ask "+q.Text] == nil && p.gates["perform "+q.Text] == nil && p.edition[q.Text] != harmless {
				tags = append(tags, q.Text)
			}
		})
	}
	return tags
}
