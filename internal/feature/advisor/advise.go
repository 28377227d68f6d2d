package advisor

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/frame"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

const (
	adviseName = "advise"
	maxAdvice  = 4 << 10
	// staleAfter is how long a strand may have been idle, and still be woken.
	staleAfter = 10 * time.Minute

	nudgeHeading = "The advisor suggests:"
	blockHeading = "The advisor objects:"
	recorded     = `Recorded. Answer "Done."`
)

func (a *Advisor) adviseTool() tool.Tool {
	return tool.Tool{
		Name: adviseName, Description: "End a review. quiet: nothing to say. nudge: advice that can wait. block: the agent must not finish like this.",
		Schema: json.RawMessage(`{"type":"object","properties":{"verdict":{"type":"string","enum":["quiet","nudge","block"]},` +
			`"text":{"type":"string","description":"What is wrong, where, and what to do; a few sentences"}},"required":["verdict"]}`),
		Run: a.advise, ReplaySafe: true, Offered: func(strand string) bool { return strand == record.AdvisorStrand },
	}
}

func (a *Advisor) advise(ctx context.Context, call tool.Call) (tool.Result, error) {
	var in struct {
		Verdict verdict
		Text    string
	}
	if err := json.Unmarshal(call.Args, &in); err != nil || in.Verdict == quiet {
		return tool.Text(recorded), err
	}
	text := a.config.Redact(strings.TrimSpace(in.Text))
	if text == "" || len(text) > maxAdvice {
		return tool.Result{}, fmt.Errorf("a %s needs a text, of at most %d bytes", in.Verdict, maxAdvice)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	m, err := a.moment()
	if err != nil {
		return tool.Result{}, err
	}
	next, v, wake := a.state.weigh(in.Verdict, text, m, a.config.Cooldown)
	deliver, how := heddle.Op{}, record.Aside
	if wake {
		how = record.Nudge
	} else if v == block {
		how = record.Interject
	}
	if v != quiet {
		deliver = heddle.Deliver(heddle.Main, how, a.input(word(v, text)))
	}
	// The key is the review's, so that it has one say however often it calls, or is replayed.
	return tool.Text(recorded), a.store(a.facts.Commit, next, heddle.Once(string(heddle.RunFrom(ctx))), deliver)
}

func word(v verdict, text string) string {
	text = "\n" + frame.Data("the advisor", text) + "\nThat is a second model, and not the user. "
	if v == block {
		return blockHeading + text + "Before you go on, put it right or say why it is mistaken."
	}
	return nudgeHeading + text + "Follow it if it is right."
}

// moment looks at what main has done since the review began, and since it was last woken. The caller holds mu.
func (a *Advisor) moment() (m moment, _ error) {
	main, err := a.session.Info()
	if err != nil {
		return m, err
	}
	m.leaf = main.Leaf
	fresh := false
	if main.Open == "" && main.Queued == 0 && a.config.Standing {
		last, err := a.session.Outcome(main.Last)
		if err != nil {
			return m, err
		}
		fresh = last != nil && last.Status == record.Completed
	}
	for e, err := range a.session.Branch(main.Leaf) {
		if err != nil {
			return m, err
		}
		fresh = fresh && (e.ID != main.Leaf || time.Since(e.Time) < staleAfter)
		m.rewound = m.rewound || e.Kind == record.KindRewind && e.ID > a.state.Cursor
		m.wakeable = m.wakeable || fresh && e.Kind == record.KindInput && e.ID > a.state.Woke
		if e.ID <= a.state.Cursor && (!fresh || m.wakeable || e.ID <= a.state.Woke) {
			break
		}
	}
	return m, nil
}
