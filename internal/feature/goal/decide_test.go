package goal

import (
	"math/rand/v2"
	"testing"

	"github.com/heddle-agent/heddle/record"
)

// board plays main and the goal's hooks, with no session.
type board struct {
	s     state
	main  record.StrandInfo
	ended map[record.RunID]*record.Outcome
	runs  int
	// good is the last answer that was found good.
	good record.Outcome
}

const most = 4

func (b *board) see() state {
	w := world{main: b.main, own: b.ended[b.s.Run]}
	if b.main.Open == "" {
		w.last = b.ended[b.main.Last]
	}
	return b.s.seen(w)
}

func (b *board) open() {
	if b.main.Open == "" {
		b.runs++
		b.main.Open, b.main.Steps, b.main.Spent = record.NewRunID("main", b.runs), 0, record.Totals{}
	}
}

func (b *board) end(status record.Status) {
	if run := b.main.Open; run != "" {
		b.ended[run] = &record.Outcome{Run: run, Status: status, Reason: "why", Steps: b.main.Steps, Totals: b.main.Spent}
		b.main.Open, b.main.Last = "", run
	}
}

// answer is a reply, and what the hooks make of it. It reports whether the run would then end.
func (b *board) answer(f finding) (ends bool) {
	b.main.Steps++
	b.main.Spent.Usage.Output += 10
	s := b.see()
	if !s.active() {
		return true
	} else if s.Run == "" {
		s = s.join(b.main.Open, b.main)
	}
	f.step = b.main.Steps
	if b.s = s.judge(f, most); f.verdict == met {
		b.good = record.Outcome{Run: b.main.Open, Steps: f.step}
	}
	return f.verdict == met || !b.s.active()
}

// act does what the goal asks for, and reports whether it asked for anything.
func (b *board) act(f finding) bool {
	switch s := b.see(); s.next(b.main) {
	case start:
		if b.s = s.proceed(most); b.s.active() {
			b.open()
		}
	case wait:
		if b.answer(f) {
			b.end(record.Completed)
		}
	default:
		return false
	}
	return true
}

func TestAnActiveGoalWithNothingRunningAlwaysHasANextAction(t *testing.T) {
	causes := map[record.GoalCause]bool{}
	for seed := range uint64(20000) {
		r := rand.New(rand.NewPCG(seed, 0))
		find := func() finding {
			return finding{verdict: []verdict{unmet, unmet, unmet, unmet, met, unanswered, unanswered, unchecked}[r.IntN(8)], summary: "found", stretch: stretch{worked: r.IntN(2) == 0}}
		}
		b := board{ended: map[record.RunID]*record.Outcome{}}
		b.s.ID, b.s.Budget = "g", int64(r.IntN(3)*60)
		for range r.IntN(30) {
			switch r.IntN(9) {
			case 0, 1: // set or resumed, and perhaps killed before it knew its run
				b.open()
				if b.s = b.see().arm(); r.IntN(3) > 0 {
					b.s = b.s.join(b.main.Open, b.main)
				}
			case 2:
				b.end([]record.Status{record.Completed, record.Aborted, record.Failed, record.Limited}[r.IntN(4)])
			case 3:
				b.open()
			case 4: // the run goes on, whatever was found
				if b.main.Open != "" {
					b.answer(find())
				}
			case 5: // a step that is never judged
				b.main.Steps++
			default:
				b.act(find())
			}
			s := b.see()
			causes[s.Cause] = true
			if s.active() && b.main.Open == "" && s.next(b.main) != start {
				t.Fatalf("seed %d: active, with nothing running and nothing to do: %+v", seed, s)
			}
			if held := s.Status == record.GoalPaused || s.Status == record.GoalStopped; held != (s.Cause != "") || held != (s.Reason != "") {
				t.Fatalf("seed %d: a stop and its cause must go together: %+v", seed, s)
			}
			if end := b.ended[s.Run]; s.Status == record.GoalMet && (end.Status != record.Completed || end.Run != b.good.Run || end.Steps != b.good.Steps) {
				t.Fatalf("seed %d: met by an answer that was not found good: %+v", seed, s)
			}
		}
		// Left alone, it comes to an end.
		for n := 0; b.act(find()); n++ {
			if n > (most+2)*maxUnanswered {
				t.Fatalf("seed %d: still going after %d actions: %+v", seed, n, b.see())
			}
		}
	}
	if len(causes) != 9 { // none, and all but a person's pause
		t.Errorf("the walks reached only %v", causes)
	}
}
