package window

import (
	"cmp"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// Estimates lean high, since a run that thinks that it has room overflows.
const (
	imageTokens   = 1600
	messageTokens = 8
)

func tokensIn(bytes int) int { return (2*bytes + 6) / 7 }
func bytesIn(tokens int) int { return tokens * 7 / 2 }

// tally counts a window as it grows.
type tally struct {
	shares record.Breakdown
	// reported is the provider's last count, and estimated was the estimate at that time.
	reported, estimated int
	images, imageBytes  int
}

func (t *tally) pin(p record.Pin) {
	t.shares.System, t.shares.Tools = tokensIn(len(p.System)), 0
	for _, spec := range p.Tools {
		t.shares.Tools += messageTokens + tokensIn(len(spec.Name)+len(spec.Description)+len(spec.Schema))
	}
}

func (t *tally) add(kind record.Kind, m model.Message) {
	share := &t.shares.Replies
	switch kind {
	case record.KindInput:
		share = &t.shares.Requests
	case record.KindNote:
		share = &t.shares.Notes
	case record.KindResult:
		share = &t.shares.Results
	case record.KindCheckpoint:
		share = &t.shares.Checkpoint
	}
	*share += messageTokens
	for _, p := range m.Parts {
		switch p.Kind {
		case model.PartImage:
			t.shares.Images += imageTokens
			t.images, t.imageBytes = t.images+1, t.imageBytes+len(p.Image.Data)
		case model.PartReasoning:
			t.shares.Reasoning += tokensIn(len(p.Text))
		case model.PartCall:
			*share += messageTokens + tokensIn(len(p.Call.Name)+len(p.Call.Args))
		default:
			*share += tokensIn(len(p.Text))
		}
	}
}

// report takes the provider's count of all that has been added, if it gave one.
func (t *tally) report(u *model.Usage) {
	if u != nil && u.Prompt() > 0 {
		t.reported, t.estimated = int(u.Prompt()+u.Output), t.estimate()
	}
}

func (t *tally) estimate() (sum int) {
	for _, share := range t.shares.Shares() {
		sum += *share.Tokens
	}
	return sum
}

func (t *tally) used() int { return max(0, t.reported+t.estimate()-t.estimated) }

// measure counts messages by themselves.
func measure(messages ...model.Message) tally {
	var t tally
	for _, m := range messages {
		t.add("", m)
	}
	return t
}

func estimate(messages ...model.Message) int { return new(measure(messages...)).estimate() }

// Used is the size of the window in tokens: the provider's last count since the
// last compaction, plus an estimate of what followed.
func (w *Window) Used() int { return w.tally.used() }

// Size is the greater of Used and a plain estimate, for when the provider's count has proved wrong.
func (w *Window) Size() int { return max(w.Used(), w.tally.estimate()) }

// Exchange estimates a request and its reply.
func Exchange(req model.Request, reply model.Message) int {
	t := measure(req.Messages...)
	t.pin(record.Pin{System: req.System, Tools: req.Tools})
	return t.estimate() + estimate(reply)
}

// Size estimates a request that has no tools.
func Size(req model.Request) int { return tokensIn(len(req.System)) + estimate(req.Messages...) }

// Context describes the window.
func (w *Window) Context(b Budget) record.Context {
	c := record.Context{
		Used: w.Used(), Reported: w.tally.reported > 0, Window: b.Window, Threshold: b.Threshold,
		Checkpoint: w.checkpoint.ID, Breakdown: w.tally.shares,
	}
	// Each share is a difference of running sums, so that rounding loses nothing.
	whole, sum, given := max(1, w.tally.estimate()), 0, 0
	for _, share := range c.Breakdown.Shares() {
		sum += *share.Tokens
		*share.Tokens = sum*c.Used/whole - given
		given += *share.Tokens
	}
	return c
}

// Budget is the room that a model has, in tokens. The zero value is an unknown room.
type Budget struct {
	Window int
	// Threshold leaves room for the reply, and for the error of an estimate.
	Threshold int
	// Output, if not zero, is an output limit to use in place of the model's own.
	Output int
}

// Stated plans for a model whose provider has stated its window. An output limit
// that was meant for a larger window would leave the smaller one no room.
func Stated(m model.Info, window, at int) Budget {
	if window <= 0 || m.ContextWindow > 0 && window >= m.ContextWindow {
		return NewBudget(m.ContextWindow, m.MaxOutput, at)
	} else if m.MaxOutput <= window/4 {
		return NewBudget(window, m.MaxOutput, at)
	}
	b := NewBudget(window, window/4, at)
	b.Output = window / 4
	return b
}

// NewBudget plans for a context window and an output limit, either of which may be
// unknown. A threshold at that is not zero is used if it is sooner.
func NewBudget(window, maxOutput, at int) Budget {
	if window <= 0 {
		return Budget{Threshold: at}
	}
	output := min(cmp.Or(maxOutput, min(window/4, 16384)), window/2)
	threshold := window - output - window/20
	return Budget{Window: window, Threshold: min(threshold, cmp.Or(at, threshold))}
}

// Over reports whether the window is due to be compacted.
func (w *Window) Over(b Budget) bool { return b.Threshold > 0 && w.Used() > b.Threshold }

// ResultRoom is the bytes that one reply's results may take together and never be clipped, or zero if unknown.
func (w *Window) ResultRoom(b Budget) int {
	return max(0, bytesIn(b.Threshold-w.tally.shares.System-w.tally.shares.Tools)*2/5)
}
