package heddle_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/sim"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// family answers "sleep D" after that long, "fail" with an error, and "loop" with calls for ever. Each reply costs $1.
func family() heddle.Agent {
	m := scripted.Func(func(ctx context.Context, req model.Request) scripted.Turn {
		switch verb, rest, _ := strings.Cut(req.Messages[0].Text(), " "); verb {
		case "sleep":
			select {
			case <-time.After(must(time.ParseDuration(rest))):
			case <-ctx.Done():
			}
		case "fail":
			return scripted.Turn{Err: errors.New("no")}
		case "loop":
			return scripted.Call("nothing", struct{}{})
		}
		return scripted.Say("done")
	})
	return heddle.Agent{Model: dollar{m}, Tools: []tool.Tool{newTool("nothing", func(context.Context) (string, error) { return "ok", nil })}}
}

type dollar struct{ model.Model }

func (d dollar) Info() model.Info {
	return model.Info{Name: "dollar", Price: &model.Price{Output: 1}}
}

func (d dollar) Generate(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	reply, err := d.Model.Generate(ctx, req, emit)
	if reply.Usage = nil; err == nil {
		reply.Usage = &model.Usage{Output: 1e6}
	}
	return reply, err
}

func child(s *heddle.Session, name, parent, prompt string, detached bool) heddle.Op {
	return s.Facts().Bind(heddle.NewStrand(name, record.StrandConfig{Parent: parent, Detached: detached}, 0), heddle.Deliver(name, record.Prompt, heddle.Text(prompt)))
}

func ends(s *heddle.Session) (all []string) {
	for e, err := range s.Entries(0) {
		if must(e, err); e.Outcome != nil {
			all = append(all, e.Strand+" "+string(e.Outcome.Status))
		}
	}
	return all
}

func TestARunOutlastsItsAttachedChildrenWhereverItCrashes(t *testing.T) {
	for prompt, expected := range map[string][]string{
		"hello": {"grandchild completed", "child completed", "main completed", "free completed"},
		"fail":  {"grandchild aborted", "child aborted", "main failed", "free completed"},
	} {
		t.Run(prompt, func(t *testing.T) {
			sim.SweepFakeTime(t, func(t *testing.T) sim.Scenario {
				path := newPath(t)
				return sim.Scenario{
					Live: func(ctx context.Context) error {
						s, err := heddle.Open(ctx, path, family())
						if err != nil {
							return err
						}
						defer s.Close()
						receipt, err := s.Facts().Commit(heddle.Once("start"), child(s, "free", heddle.Main, "sleep 1h", true),
							child(s, "child", heddle.Main, "hello", false), child(s, "grandchild", "child", "sleep 1m", false),
							heddle.Deliver(heddle.Main, record.Prompt, heddle.Text(prompt)))
						if err == nil {
							_, err = receipt.Runs[0].Wait(ctx)
						}
						return err
					},
					Check: func() { want(t, "ends", ends(open(t, path, family())), expected...) },
				}
			})
		})
	}
}

func TestAWaitingParentTakesASteerAndAnAbortStopsItsChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), family())
		run := must(s.Facts().Commit(heddle.Deliver(heddle.Main, record.Prompt, heddle.Text("hello")), child(s, "child", heddle.Main, "sleep 1h", false))).Runs[0]
		synctest.Wait()
		if must(s.Steer(heddle.Text("and this"))).ID != run.ID {
			t.Error("the steer did not join the run")
		}
		synctest.Wait()
		want(t, "replies", texts(s, record.KindReply), "done", "done")
		must(0, run.Abort())
		must(run.Wait(t.Context()))
		want(t, "ends", ends(s), "child aborted", "main aborted")
	})
}

func TestDescendantsSpendTheirAncestorsBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), family())
		in := heddle.Text("sleep 1h")
		in.Limits.CostUSD = 5
		runs := must(s.Facts().Commit(heddle.Deliver(heddle.Main, record.Prompt, in),
			child(s, "child", heddle.Main, "sleep 1m", false), child(s, "grandchild", "child", "loop", false))).Runs
		if o := must(runs[2].Wait(t.Context())); o.Status != record.Limited || o.Steps != 5 || !strings.Contains(o.Reason, "parent's run reached its cost limit of $5") {
			t.Errorf("the grandchild ended with %+v", o)
		}
		if o := must(runs[0].Wait(t.Context())); o.Totals.CostUSD != 7 || must(s.Info()).Totals.CostUSD != 1 {
			t.Errorf("the run should count all $7, and its strand only its own $1: %+v", o)
		}
	})
}

func TestGenerateIsChargedAndAHookCanLimitItsRun(t *testing.T) {
	agent := family()
	agent.Features = []heddle.Feature{{Name: "stop", BeforeRequest: func(_ context.Context, turn *heddle.Turn) error {
		if turn.Step == 2 {
			return heddle.Limit("enough")
		}
		return nil
	}}}
	s := open(t, newPath(t), agent)
	broken := scripted.New(scripted.Turn{Err: errors.New("no")})
	reply := must(s.Generate(t.Context(), []model.Model{broken, agent.Model}, "label", model.Request{Messages: []model.Message{{Role: model.User, Parts: heddle.Text("hi").Parts}}}))
	if charges := must(s.Charges()); reply.Message.Text() != "done" || len(charges) != 2 || charges[1].Purpose != "label" || must(s.Info()).Totals.CostUSD != 1 {
		t.Errorf("got %+v and charges %+v", reply, charges)
	}
	if o := must(must(s.Prompt(heddle.Text("loop"))).Wait(t.Context())); o.Status != record.Limited || o.Reason != "enough" || o.Steps != 2 {
		t.Errorf("the run ended with %+v", o)
	}
}

func TestAsidesAndNudgesNeverUndoAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, newPath(t), family())
		give := func(how record.Delivery, text string) *heddle.Run {
			return must(s.Facts().Commit(heddle.Deliver(heddle.Main, how, heddle.Text(text)))).Runs[0]
		}
		first := give(record.Prompt, "sleep 1m")
		synctest.Wait()
		give(record.Aside, "during")
		must(first.Wait(t.Context()))
		idle, woken := give(record.Aside, "idle"), give(record.Nudge, "wakes")
		synctest.Wait()
		must(s.Facts().Commit(heddle.Abort(woken.ID), heddle.Deliver(heddle.Main, record.Nudge, heddle.Text("stopping"))))
		must(woken.Wait(t.Context()))
		if stopped := give(record.Nudge, "stopped"); idle != nil || stopped != nil || len(must(s.Strand.Queue())) > 0 {
			t.Error("an aside started a run, or stayed in the queue")
		}
		want(t, "history", texts(s, record.KindInput, record.KindReply), "sleep 1m", "done", "during", "idle", "wakes", "stopping", "stopped")
		want(t, "ends", ends(s), "main completed", "main aborted")
	})
}

func TestAToolIsPinnedOnlyWhileItIsOffered(t *testing.T) {
	agent, offered := family(), false
	agent.Tools[0].Offered = func(string) bool { return offered }
	s := open(t, newPath(t), agent)
	for _, offered = range []bool{false, false, true} {
		must(s.Ask(t.Context(), heddle.Text("hello")))
	}
	var pinned []int
	for e, err := range s.Entries(0) {
		if must(e, err); e.Pin != nil {
			pinned = append(pinned, len(e.Pin.Tools))
		}
	}
	want(t, "tools in each pin", pinned, 0, 1)
}
