package heddle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// small is a provider with a window of its own, whatever its client is told. It calls
// a tool until that has run steps times.
type small struct {
	window, configured int
	// states says whether its refusals state the window.
	states    bool
	steps     int
	output    int
	summarise func() scripted.Turn

	ran, refused, summaries int
	last                    model.Request
}

func whole(req model.Request) string {
	all := []string{req.System}
	for _, m := range req.Messages {
		all = append(all, m.Text())
	}
	return strings.Join(all, "\n")
}

func (p *small) agent() heddle.Agent {
	m := scripted.Func(func(_ context.Context, req model.Request) scripted.Turn {
		if len(whole(req))/4 > p.window {
			p.refused++
			err := &model.Error{Kind: model.Overflow, Message: "too long"}
			if p.states {
				err.Window = p.window
			}
			return scripted.Turn{Err: err}
		} else if len(req.Tools) == 0 {
			if p.summaries++; p.summarise != nil {
				return p.summarise()
			}
			return scripted.Say("It went well.")
		} else if p.last = req; p.ran < p.steps {
			return scripted.Call("work", "{}")
		}
		return scripted.Say("done")
	})
	m.About.ContextWindow = p.configured
	return heddle.Agent{
		Model: m,
		Tools: []tool.Tool{newTool("work", func(context.Context) (string, error) {
			p.ran++
			return fmt.Sprint("start ", p.ran, strings.Repeat(".", p.output), " end"), nil
		})},
		Features: []heddle.Feature{{Name: "keeper", Checkpoint: func(context.Context, *heddle.Turn) (string, error) { return "Carried over.", nil }}},
	}
}

func checkpoints(s *heddle.Session) (all []record.Checkpoint) {
	for e, err := range s.Entries(0) {
		if must(e, err); e.Checkpoint != nil {
			all = append(all, *e.Checkpoint)
		}
	}
	return all
}

func mentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, w := range wanted {
		if !strings.Contains(text, w) {
			t.Errorf("want %q in:\n%.2000s", w, text)
		}
	}
}

func TestHistoryIsCompactedBetweenSteps(t *testing.T) {
	p := &small{window: 8000, configured: 8000, steps: 100, output: 1000}
	s := open(t, newPath(t), p.agent())
	must(s.Ask(t.Context(), heddle.Text("the task")))
	mentions(t, whole(p.last), "the task", "It went well.", "Carried over.", "start 100")
	summaries := 0
	for _, c := range must(s.Charges()) {
		if c.Purpose == record.ForSummary {
			summaries++
		}
	}
	if n := len(checkpoints(s)); p.refused > 0 || n < 4 || n > 8 || summaries != n {
		t.Errorf("%d checkpoints, %d summaries in the ledger, %d refusals", n, summaries, p.refused)
	}
}

func TestP5AnOverflowIsCompactedAndRetried(t *testing.T) {
	for _, p := range []*small{{states: true, configured: 200_000}, {configured: 200_000}, {states: true}, {}} {
		p.window, p.steps, p.output = 8192, 100, 1000
		s := open(t, newPath(t), p.agent())
		must(s.Ask(t.Context(), heddle.Text("the task")))
		// A window that was stated once is kept to.
		if first := checkpoints(s)[0]; first.Cause != record.OnOverflow || p.states && p.refused != 1 {
			t.Errorf("%d refusals; the first checkpoint is %+v", p.refused, first)
		}
	}
}

func TestP5ASecondOverflowEndsTheRun(t *testing.T) {
	p := &small{window: 8000, configured: 8000, steps: 15, output: 1000}
	s := open(t, newPath(t), p.agent())
	must(s.Ask(t.Context(), heddle.Text("first")))
	p.window = 0
	_, err := s.Ask(t.Context(), heddle.Text("second"))
	mentions(t, fmt.Sprint(err), "too long", "after compacting")
	want(t, "checkpoints", []int{len(checkpoints(s))}, 1)
}

func TestH8HistoryFarOverTheWindowIsTrimmedForItsSummary(t *testing.T) {
	path, p := newPath(t), &small{window: 1e6, configured: 1e6, steps: 100, output: 4000}
	s := open(t, path, p.agent())
	must(s.Ask(t.Context(), heddle.Text("the task")))
	s.Close()
	p.window, p.configured = 5000, 30_000
	s = open(t, path, p.agent())
	must(s.Ask(t.Context(), heddle.Text("and more")))
	if mentions(t, whole(p.last), "the task", "It went well.", "and more"); p.refused == 0 {
		t.Error("no request had to be trimmed")
	}
}

func TestH8AResultOverTheThresholdIsClipped(t *testing.T) {
	p := &small{window: 8000, configured: 8000, steps: 3, output: 100_000}
	s := open(t, newPath(t), p.agent())
	must(s.Ask(t.Context(), heddle.Text("the task")))
	mentions(t, whole(p.last), "the task", "start 3", "has all of it", " end")
	want(t, "refusals and runs", []int{p.refused, p.ran}, 0, 3)
}

func TestH8FreeingNothingStopsAndSpoilsNothing(t *testing.T) {
	for _, configured := range []int{8000, 200_000} {
		p := &small{window: 8000, configured: configured, states: true}
		s := open(t, newPath(t), p.agent())
		_, err := s.Ask(t.Context(), heddle.Text(strings.Repeat("far too long ", 10_000)))
		mentions(t, fmt.Sprint(err), "would free nothing", "larger window")
		want(t, "summaries and checkpoints", []int{p.summaries, len(checkpoints(s))}, 0, 0)
		want(t, "the next answer", []string{must(s.Ask(t.Context(), heddle.Text("something short")))}, "done")
	}
}

func TestWithoutASummaryTheTaskGoesOn(t *testing.T) {
	for name, turn := range map[string]scripted.Turn{
		"blank":      scripted.Say(" \n"),
		"a call":     scripted.Call("work", "{}"),
		"refusal":    {Text: "No.", Stop: model.StopRefusal},
		"rejected":   {Err: &model.Error{Kind: model.Rejected, Message: "no"}},
		"overloaded": {Err: &model.Error{Kind: model.Transient, Message: "later"}},
		"overflow":   {Err: &model.Error{Kind: model.Overflow, Message: "too long"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := &small{window: 8000, configured: 8000, steps: 30, output: 1000, summarise: func() scripted.Turn { return turn }}
			s := open(t, newPath(t), p.agent())
			must(s.Ask(t.Context(), heddle.Text("the task")))
			mentions(t, whole(p.last), "the task", "Carried over.", "No summary", "entry 5: work {}")
			if all := checkpoints(s); !all[0].Unsummarised || len(all[0].Trouble) != 1 || p.summaries > 6*len(all) {
				t.Errorf("%s: %d attempts for %+v", name, p.summaries, all)
			}
		})
	}
}

func TestTheSummaryRoleComesBeforeTheMainModel(t *testing.T) {
	p := &small{window: 8000, configured: 8000, steps: 60, output: 1000}
	agent, asked := p.agent(), 0
	agent.Summarize = []model.Model{scripted.Func(func(context.Context, model.Request) scripted.Turn {
		if asked++; asked == 2 {
			return scripted.Turn{Err: &model.Error{Kind: model.Quota}}
		}
		return scripted.Say("By the role.")
	})}
	s := open(t, newPath(t), agent)
	must(s.Ask(t.Context(), heddle.Text("the task")))
	all := checkpoints(s)
	want(t, "summaries", []string{all[0].Summary, all[1].Summary, all[2].Summary}, "By the role.", "It went well.", "By the role.")
	want(t, "troubles", []int{len(all[0].Trouble), len(all[1].Trouble)}, 0, 1)
}

func TestCompactionOnRequest(t *testing.T) {
	p := &small{window: 1e6, configured: 1e6, steps: 5, output: 4000}
	s := open(t, newPath(t), p.agent())
	must(s.Ask(t.Context(), heddle.Text("the task")))
	before, last := must(s.Context()).Used, must(s.Info()).Last
	for range 2 { // the second has nothing to free
		if o := must(must(s.Compact()).Wait(t.Context())); o.Status != record.Completed || o.Steps != 0 {
			t.Fatalf("got %+v", o)
		}
	}
	if after := must(s.Context()); after.Used > before/10 || len(checkpoints(s)) != 1 || must(s.Info()).Last != last {
		t.Errorf("from %d tokens to %+v, by %d checkpoints", before, after, len(checkpoints(s)))
	}
	must(s.Ask(t.Context(), heddle.Text("and more")))
	mentions(t, whole(p.last), "the task", "It went well.", "and more")
}
