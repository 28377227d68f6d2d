package heddle_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/sim"
	"github.com/heddle-agent/heddle/record"
)

// alarm prompts main at the time in the shared fact "at".
func alarm() heddle.Agent {
	var facts *heddle.Facts
	agent := family()
	agent.Features = []heddle.Feature{{
		Name: "alarm",
		Open: func(s *heddle.Session, _ *heddle.Facts) error { facts = s.Facts(); return nil },
		Due: func() (at time.Time, err error) {
			_, err = facts.Get("at", &at)
			return at, err
		},
		Tend: func(context.Context) error {
			_, err := facts.Commit(heddle.Delete("at"), heddle.Deliver(heddle.Main, record.Steer, heddle.Text("ring")))
			return err
		},
	}}
	return agent
}

func TestWhatIsDueHappensOnceWhereverItCrashes(t *testing.T) {
	sim.SweepFakeTime(t, func(t *testing.T) sim.Scenario {
		path, at := newPath(t), time.Now().Add(time.Hour)
		return sim.Scenario{
			Live: func(ctx context.Context) error {
				s, err := heddle.Open(ctx, path, alarm())
				if err != nil {
					return err
				}
				defer s.Close()
				_, err = s.Facts().Commit(heddle.Once("set"), heddle.Put("at", at))
				time.Sleep(2 * time.Hour)
				return err
			},
			Check: func() {
				s := open(t, path, alarm())
				want(t, "history", texts(s, record.KindInput, record.KindReply), "ring", "done")
				if rang := must(s.Entry(1)).Time; rang.Before(at) {
					t.Errorf("it rang at %v, before %v", rang, at)
				}
			},
		}
	})
}

func TestAHeldOrClosedSessionOnlySaysWhatIsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, at := open(t, newPath(t), alarm(), heddle.Held), time.Now().Add(time.Minute)
		must(s.Facts().Commit(heddle.Put("at", at)))
		time.Sleep(time.Hour)
		if must(0, s.Close()); !must(s.Due()).Equal(at) {
			t.Errorf("due at %v, not %v", must(s.Due()), at)
		}
	})
}

func TestTendingThatGetsNowhereBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agent, calls := family(), make(chan bool, 100)
		agent.Features = []heddle.Feature{{
			Name: "stuck", Due: func() (time.Time, error) { return time.Now(), nil },
			Tend: func(context.Context) error { calls <- true; panic("again") },
		}}
		open(t, newPath(t), agent)
		if time.Sleep(time.Minute); len(calls) != 6 {
			t.Errorf("%d calls in a minute, where 0, 1, 3, 7, 15 and 31 s make six", len(calls))
		}
	})
}
