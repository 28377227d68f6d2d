package heddle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/sim"
	"github.com/heddle-agent/heddle/record"
)

func costing(text string, most float64) record.Input {
	in := heddle.Text(text)
	in.Limits.CostUSD = most
	return in
}

func news(strand string) heddle.Op {
	in := costing("news", 1000) // which a nudge cannot give itself
	in.Note = true
	return heddle.Deliver(strand, record.Nudge, in)
}

// outcome commits ops, and says how the last one's run ended.
func outcome(t *testing.T, s *heddle.Session, ops ...heddle.Op) string {
	runs := must(s.Facts().Commit(ops...)).Runs
	if runs[len(runs)-1] == nil {
		return "no run"
	}
	o := must(runs[len(runs)-1].Wait(t.Context()))
	return fmt.Sprint(o.Status, " after ", o.Steps, ": ", o.Reason)
}

func TestWhatAnInputSetsOffSharesItsCostLimitWhereverItCrashes(t *testing.T) {
	sim.SweepFakeTime(t, func(t *testing.T) sim.Scenario {
		path := newPath(t)
		return sim.Scenario{
			Live: func(ctx context.Context) error {
				s, err := heddle.Open(ctx, path, family())
				if err != nil {
					return err
				}
				defer s.Close()
				free := heddle.Text("hello")
				free.Note = true
				for i, op := range []heddle.Op{
					heddle.Deliver(heddle.Main, record.Prompt, costing("hello", 3)),
					s.Facts().Bind(heddle.NewStrand("free", record.StrandConfig{Parent: heddle.Main, Detached: true}, 0), heddle.Deliver("free", record.Prompt, free)),
					news(heddle.Main), news("free"), news(heddle.Main), news(heddle.Main),
				} {
					receipt, err := s.Facts().Commit(heddle.Once(fmt.Sprint(i)), op)
					if err == nil && receipt.Runs[0] != nil {
						_, err = receipt.Runs[0].Wait(ctx)
					}
					if err != nil {
						return err
					}
				}
				return nil
			},
			Check: func() {
				s := open(t, path, family())
				want(t, "ends", ends(s), "main completed", "free completed", "main completed", "free limited", "main limited")
				want(t, "notes", texts(s, record.KindNote), "hello", "news", "news", "news", "news")
			},
		}
	})
}

func TestWhatStartsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), family())
		granted := costing("from a peer", 2)
		granted.Note, granted.Afresh = true, true
		const done, spent = "completed after 1: ", "limited after 0: the work since the last input reached its cost limit of $"
		want(t, "outcomes", []string{
			outcome(t, s, heddle.Deliver(heddle.Main, record.Prompt, costing("hello", 1))),
			outcome(t, s, child(s, "asked", heddle.Main, "a person's own question", false)),
			outcome(t, s, news("asked")),
			outcome(t, s, heddle.Deliver(heddle.Main, record.Nudge, granted)),
			outcome(t, s, news(heddle.Main)),
			outcome(t, s, news(heddle.Main)),
			outcome(t, s, heddle.Deliver(heddle.Main, record.Nudge, granted)),
			outcome(t, s, heddle.Compact(heddle.Main)),
			outcome(t, s, heddle.Deliver(heddle.Main, record.Prompt, costing("hello", 1))),
			outcome(t, s, heddle.Deliver(heddle.Main, record.Interject, heddle.Text("late"))),
		}, done, done, done, done, done, spent+"2", "no run", "completed after 0: ", done, "no run")
	})
}

func TestWakesWithNoPersonAreBoundedAcrossTheFamily(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), family())
		must(s.Facts().Commit(heddle.Deliver(heddle.Main, record.Prompt, heddle.Text("hello")), child(s, "child", heddle.Main, "hello", false)))
		synctest.Wait()
		for i := range record.MaxWakes + 2 {
			got := outcome(t, s, news([]string{heddle.Main, "child"}[i%2]))
			if over := i >= record.MaxWakes; over != strings.HasPrefix(got, "limited after 0: news has woken") {
				t.Fatalf("wake %d: %s", i+1, got)
			}
		}
		must(s.Ask(t.Context(), heddle.Text("go on")))
		want(t, "after a person's word", []string{outcome(t, s, news(heddle.Main))}, "completed after 1: ")
	})
}

func TestNewsDoesNotWakeTheChildOfAStoppedParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), family())
		run := must(s.Facts().Commit(heddle.Deliver(heddle.Main, record.Prompt, heddle.Text("sleep 1h")), child(s, "child", heddle.Main, "hello", false))).Runs[0]
		synctest.Wait()
		must(s.Facts().Commit(heddle.AbortFor(run.ID, "enough")))
		want(t, "reasons", []string{must(run.Wait(t.Context())).Reason, outcome(t, s, news("child"))},
			"enough", "limited after 0: its parent has been stopped, so news does not wake it")
	})
}
