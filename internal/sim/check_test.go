package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/engine"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// result is what a play came to, in a form that leaves out its timing.
type result struct {
	commits, moves, compactions int
	asking                      []int
	// transcripts and outcomes are by strand.
	transcripts, outcomes map[string][]string
	// scarred says that some call was interrupted, so the transcript may differ.
	scarred bool
}

// check holds the stored session against everything that the world saw.
func (p *play) check() result {
	r := result{commits: p.commits, moves: p.moves, asking: p.asking, transcripts: map[string][]string{}, outcomes: map[string][]string{}}
	branches := map[string][]record.Entry{}
	for e, err := range engine.Entries(p.engine.Reader(), 0) {
		if err != nil {
			p.t.Fatal(err)
		}
		if branch := branches[e.Strand]; len(branch) > 0 && branch[len(branch)-1].ID != e.Parent {
			p.failf("entry %d does not follow its strand's leaf", e.ID)
		}
		branches[e.Strand] = append(branches[e.Strand], e)
	}
	replies := 0
	for strand, branch := range branches {
		var messages []model.Message
		for _, e := range branch {
			if e.Outcome != nil {
				r.outcomes[strand] = append(r.outcomes[strand], fmt.Sprint(e.Outcome.Status, e.Outcome.Text, e.Outcome.Steps))
				p.checkOutcome(*e.Outcome)
			}
			if e.Checkpoint != nil {
				r.compactions++
			} else if e.Message != nil {
				messages = append(messages, *e.Message)
				r.transcripts[strand] = append(r.transcripts[strand], fmt.Sprint(e.Kind, " ", e.Message.Text(), e.Message.Calls()))
				r.scarred = r.scarred || strings.Contains(e.Message.Text(), "Interrupted")
			}
			if e.Kind == record.KindReply {
				replies++
			}
		}
		if err := paired(messages); err != nil {
			p.failf("%s: %v", strand, err)
		} else {
			p.checkCalls(messages)
		}
		p.checkRuns(branch)
		p.checkQuestions(branch)
	}
	p.checkInputs(branches)
	p.checkLedger(replies)
	p.checkRegisters()
	return r
}

// checkOutcome allows either status only where an abort went unacknowledged.
func (p *play) checkOutcome(o record.Outcome) {
	acknowledged, asked := p.aborted[o.Run]
	if o.Status == record.Completed && !acknowledged || o.Status == record.Aborted && asked {
		return
	}
	p.failf("%s ended %s %s; its abort was asked for: %v, acknowledged: %v", o.Run, o.Status, o.Reason, asked, acknowledged)
}

// checkCalls holds each result against what its call really did.
func (p *play) checkCalls(messages []model.Message) {
	for i, m := range messages {
		for n, call := range m.Calls() {
			tag, text := decode(call.Args).Tag, messages[i+1+n].Text()
			switch effects := p.effects[tag]; {
			case effects > 1 && call.Name != "read":
				p.failf("%s, which is not safe to replay, ran %d times", tag, effects)
			case strings.HasPrefix(text, "did ") && (effects == 0 || !strings.HasPrefix(text, "did "+tag)):
				p.failf("%s ran %d times, and has the result %q", tag, effects, text)
			case strings.HasPrefix(text, "Not run") && effects > 0:
				p.failf("%s ran, and has the result %q", tag, text)
			}
		}
	}
}

// checkRuns wants each run to end once, and to have had its start hook's note once.
func (p *play) checkRuns(branch []record.Entry) {
	var open record.RunID
	starts, noted := 0, false
	for _, e := range branch {
		if open == "" {
			open, noted = e.Run, false
		}
		switch {
		case e.Run != open:
			p.failf("entry %d is of %s, inside %s", e.ID, e.Run, open)
		case e.Author == record.StopAuthor:
			if _, asked := p.aborted[open]; !asked {
				p.failf("%s was told of an abort that nobody asked for", open)
			}
		case e.Kind == record.KindNote:
			if starts++; noted || e.Message.Text() != fmt.Sprint("start ", starts) {
				p.failf("%s has the note %q as start number %d", open, e.Message.Text(), starts)
			}
			noted = true
		case e.Kind == record.KindReply && !noted:
			p.failf("%s had a reply before its start hook's note", open)
		case e.Kind == record.KindEnd:
			open = ""
		}
	}
	if open != "" {
		p.failf("%s never ended", open)
	}
}

// checkInputs wants each input in the tree once, and a steer to have been read.
func (p *play) checkInputs(branches map[string][]record.Entry) {
	for _, in := range p.sent {
		is := func(e record.Entry) bool { return e.Kind == record.KindInput && e.Message.Text() == in.text }
		branch := branches[in.strand]
		at := slices.IndexFunc(branch, is)
		if at < 0 || slices.ContainsFunc(branch[at+1:], is) {
			p.failf("the acknowledged input %s is not in the tree exactly once", in.text)
			continue
		}
		next := slices.IndexFunc(branch[at:], func(e record.Entry) bool { return e.Kind == record.KindReply || e.Outcome != nil })
		if o := branch[at+max(next, 0)].Outcome; o != nil && o.Status == record.Completed {
			p.failf("%s completed with no reply to %s", o.Run, in.text)
		}
	}
}

// checkLedger wants a charge for every request that the provider saw.
func (p *play) checkLedger(replies int) {
	charges, err := p.engine.Reader().Charges()
	if err != nil {
		p.t.Fatal(err)
	}
	attempts, answered := 0, 0
	for _, n := range p.attempts {
		attempts += n
	}
	for _, c := range charges {
		if c.Attempt == record.AttemptAnswered && c.Purpose == "" {
			answered++
		}
	}
	if len(charges) < attempts || answered != replies {
		p.failf("the ledger has %d charges for %d attempts, and %d answered for %d replies", len(charges), attempts, answered, replies)
	}
}

func (p *play) checkRegisters() {
	registers, err := p.engine.Reader().Registers("strand/")
	if err != nil {
		p.t.Fatal(err)
	}
	for _, r := range registers {
		if !strings.HasSuffix(r.Key, "/state") && !strings.HasSuffix(r.Key, "/config") {
			p.failf("%s was left behind", r.Key)
		}
	}
}
