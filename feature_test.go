package heddle_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

func TestHooksAreCalledAtEachBoundary(t *testing.T) {
	var calls []string
	var charged int64
	log := func(what string) func(context.Context, *heddle.Turn) error {
		return func(_ context.Context, turn *heddle.Turn) error {
			calls = append(calls, strings.TrimSpace(fmt.Sprint(what, " ", turn.Step, " ", turn.Answer)))
			if what == "start" || turn.Answer == "maybe" {
				turn.Note("from " + what)
			}
			return nil
		}
	}
	echo := tool.Func("echo", "", func(_ context.Context, in struct{ Say string }) (string, error) { return in.Say, nil })
	s := open(t, newPath(t), heddle.Agent{
		Model: scripted.New(scripted.Call("echo", `{"Say":"hi"}`), scripted.Say("maybe"), scripted.Say("surely")),
		Tools: []tool.Tool{echo},
		Features: []heddle.Feature{{
			Name: "spy", RunStart: log("start"), BeforeRequest: log("request"), RunEnd: log("end"),
			OnUsage: func(c record.Charge) { charged += c.Usage.Output },
			AroundTool: func(ctx context.Context, call tool.Call, next tool.Handler) (tool.Result, error) {
				call.Args = []byte(`{"Say":"changed"}`)
				result, err := next(ctx, call)
				result.Notes = []string{"from around"}
				return result, err
			},
			Close: func() error { calls = append(calls, "close"); return nil },
		}},
	})
	outcome := must(must(s.Prompt(heddle.Text("go"))).Wait(t.Context()))
	want(t, "history", texts(s, record.KindNote, record.KindResult, record.KindReply), "from start", "", "changed", "from around", "maybe", "from end", "surely")
	s.Close()
	want(t, "hooks", calls, "start 0", "request 0", "request 1", "end 2 maybe", "request 2", "end 3 surely", "close")
	if charged == 0 || charged != outcome.Totals.Usage.Output {
		t.Errorf("the usage hook saw %d tokens of %d", charged, outcome.Totals.Usage.Output)
	}
}

func TestAFailedHookFailsOnlyItsRunAndKeepsNothing(t *testing.T) {
	broken := true
	s := open(t, newPath(t), heddle.Agent{Model: scripted.New(scripted.Say("ok")), Features: []heddle.Feature{{
		Name: "flaky",
		BeforeRequest: func(_ context.Context, turn *heddle.Turn) error {
			turn.Note("saw " + must(turn.State.Get("k")) + ".")
			if turn.State.Set("k", "a write"); broken {
				panic("oh no")
			}
			return nil
		},
	}}})
	_, err := s.Ask(t.Context(), heddle.Text("go"))
	if failure, ok := errors.AsType[*heddle.RunError](err); !ok || failure.Outcome.Reason != "flaky: panic: oh no" {
		t.Fatal(err)
	}
	broken = false
	must(s.Ask(t.Context(), heddle.Text("again")))
	want(t, "notes", texts(s, record.KindNote), "saw .")
}

func TestFactsCompareAndSet(t *testing.T) {
	const writers, each = 4, 10
	path := newPath(t)
	s := open(t, path, heddle.Agent{Model: scripted.New()})
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			for done := 0; done < each; {
				var n int
				seq := must(s.Facts().Get("n", &n))
				if _, err := s.Facts().Commit(heddle.Expect("n", seq), heddle.Put("n", n+1)); !errors.Is(err, heddle.ErrConflict) {
					done += must(1, err)
				}
			}
		})
	}
	wg.Wait()
	inspection := must(heddle.Inspect(t.Context(), path))
	defer inspection.Close()
	var n int
	if must(inspection.SharedFacts().Get("n", &n)); n != writers*each || !inspection.Live() {
		t.Errorf("counted %d, live %v", n, inspection.Live())
	}
}

func TestARefusedDeliveryLeavesNoMark(t *testing.T) {
	s := open(t, newPath(t), heddle.Agent{Model: scripted.New()})
	_, err := s.Facts().Commit(heddle.Put("mark", true), heddle.Deliver(heddle.Main, record.Prompt, heddle.Text("a")), heddle.Deliver(heddle.Main, record.Prompt, heddle.Text("b")))
	if !errors.Is(err, heddle.ErrBusy) || len(must(s.Facts().List(""))) != 0 || must(s.LastEntry()) != 0 {
		t.Errorf("got %v, and something was kept", err)
	}
}

// Shared facts are what a model's tool is handed. No key of theirs reaches the
// engine's state, a feature's facts or a tool's state.
func TestReservedStateIsOutOfReach(t *testing.T) {
	var private *heddle.Facts
	s := open(t, newPath(t), heddle.Agent{Model: scripted.New(scripted.Say("ok")), Features: []heddle.Feature{{
		Name:     "vault",
		Open:     func(_ *heddle.Session, facts *heddle.Facts) error { private = facts; return nil },
		RunStart: func(_ context.Context, turn *heddle.Turn) error { turn.State.Set("k", "secret"); return nil },
	}}})
	must(private.Commit(heddle.Put("k", "secret")))
	must(s.Ask(t.Context(), heddle.Text("go")))
	for _, reserved := range []string{"strand/main/state", "feature/vault/k", "state/main/vault/k"} {
		before := must(heddle.Register(s, reserved))
		for _, key := range []string{reserved, "/" + reserved, "../" + reserved, "\x00" + reserved, "%", "k"} {
			if listed := must(s.Facts().List(key)); len(listed) > 0 || must(s.Facts().Get(key, new(any))) != 0 {
				t.Errorf("%q reads %v", key, listed)
			}
			must(s.Facts().Commit(heddle.Put(key, "forged")))
			must(s.Facts().Commit(heddle.Delete(key)))
		}
		if after := must(heddle.Register(s, reserved)); before.Seq == 0 || after.Seq != before.Seq {
			t.Errorf("%s went from %+v to %+v", reserved, before, after)
		}
	}
}

func TestAStepCostsTwoCommits(t *testing.T) {
	commits := func(steps int) record.Seq {
		s := open(t, newPath(t), stepper(steps))
		must(s.Ask(t.Context(), heddle.Text("go")))
		return must(s.Facts().Commit(heddle.Put("probe", true))).Seq
	}
	if extra := commits(11) - commits(1); extra != 20 {
		t.Errorf("ten more steps cost %d commits", extra)
	}
}

// stepper calls a tool that keeps state, n times, under hooks that have nothing to say.
func stepper(n int) heddle.Agent {
	step := 0
	output := strings.Repeat("a line of output\n", 240)
	return heddle.Agent{
		Model: &counting{func() model.Part {
			if step++; step > n {
				return model.Text("done")
			}
			return model.Part{Kind: model.PartCall, Call: &model.Call{ID: fmt.Sprint(step), Name: "work"}}
		}},
		Features: []heddle.Feature{{
			Name:          "work",
			BeforeRequest: func(context.Context, *heddle.Turn) error { return nil },
			Tools: []tool.Tool{newTool("work", func(ctx context.Context) (string, error) {
				tool.CallFrom(ctx).State.Set("last", tool.CallFrom(ctx).Key)
				return output, nil
			})},
		}},
	}
}

// counting is a model that, unlike a scripted one, never looks at the history.
type counting struct{ next func() model.Part }

func (*counting) Info() model.Info { return model.Info{Name: "counting"} }

func (c *counting) Generate(_ context.Context, req model.Request, _ func(model.Delta)) (model.Reply, error) {
	if len(req.Tools) == 0 {
		return model.Reply{Message: model.Message{Parts: []model.Part{model.Text("a summary")}}}, nil
	}
	return model.Reply{Message: model.Message{Parts: []model.Part{c.next()}}, Stop: model.StopEnd}, nil
}

// BenchmarkStep is the engine's share of a step with a 4 KB result: two synced commits.
func BenchmarkStep(b *testing.B) {
	s := open(b, newPath(b), stepper(b.N))
	b.ResetTimer()
	must(s.Ask(b.Context(), heddle.Text("go")))
}
