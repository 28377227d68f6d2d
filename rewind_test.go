package heddle_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// diarist answers "work X" with the calls X1 and X2, of which the second ends first. Each
// call and each run's start leave a mark in State. It answers "probe" with all that it has.
func diarist() heddle.Agent {
	marks := strings.Fields("a a1 a2 b b1 b2 c c1 c2")
	var second sync.Map
	run := func(_ context.Context, call tool.Call) (tool.Result, error) {
		mark := string(call.Args[len(`{"m":"`):][:2])
		done, _ := second.LoadOrStore(mark[:1], make(chan struct{}))
		if mark[1] == '1' {
			<-done.(chan struct{})
		} else {
			close(done.(chan struct{}))
		}
		call.State.Set(mark, "yes")
		return tool.Text("did " + mark), nil
	}
	start := func(_ context.Context, turn *heddle.Turn) error {
		var has []string
		for _, mark := range marks {
			if must(turn.State.Get(mark)) != "" {
				has = append(has, mark)
			}
		}
		next := []string{"a", "b", "c", "c"}[len(slices.DeleteFunc(slices.Clone(has), func(m string) bool { return len(m) > 1 }))]
		turn.State.Set(next, "yes")
		turn.Note(fmt.Sprint("begun ", next, " with ", has))
		return nil
	}
	reply := func(_ context.Context, req model.Request) scripted.Turn {
		var seen []string
		for _, m := range req.Messages {
			seen = append(seen, fmt.Sprint(m.Role, len(m.Calls()), m.Text()))
		}
		if len(req.Tools) == 0 || req.Messages[len(seen)-1].Role == model.Tool {
			return scripted.Say("fine")
		} else if _, task, ok := strings.Cut(seen[len(seen)-2], "work "); ok {
			return scripted.Call("mark", `{"m":"`+task+`1"}`).And("mark", `{"m":"`+task+`2"}`)
		}
		return scripted.Say(strings.Join(seen, "|"))
	}
	return heddle.Agent{Model: scripted.Func(reply), Features: []heddle.Feature{{Name: "diary", RunStart: start, Tools: []tool.Tool{{Name: "mark", Run: run}}}}}
}

func TestEveryWayBackToAnEntryFindsAllAsItWasThere(t *testing.T) {
	path, ctx := newPath(t), t.Context()
	s := open(t, path, diarist())
	must(s.Ask(ctx, heddle.Text("work a")))
	must(s.Ask(ctx, heddle.Text("work b")))
	must(must(s.Compact()).Wait(ctx))
	must(s.Ask(ctx, heddle.Text("work c")))
	source := must(heddle.Inspect(ctx, path))
	defer source.Close()

	var marks []string
	var last record.RunID
	compacted, owed := false, 0
	for _, e := range must(s.Before(0, 1000, 0)) {
		switch {
		case e.Kind == record.KindNote || e.Kind == record.KindResult:
			marks, owed = append(marks, strings.Fields(e.Message.Text())[1]), max(0, owed-1)
		case e.Kind == record.KindReply:
			owed = len(e.Message.Calls())
		case e.Outcome != nil && e.Outcome.Steps > 0:
			last = e.Run
		}
		compacted = compacted || e.Checkpoint != nil

		name, forkPath := fmt.Sprint("from", e.ID), newPath(t)
		must(s.Facts().Commit(heddle.NewStrand(name, record.StrandConfig{}, e.ID), heddle.Rewind(heddle.Main, e.ID)))
		must(0, source.Fork(ctx, forkPath, e.ID))
		fork := open(t, forkPath, diarist())
		want(t, "last runs", []record.RunID{must(s.Info()).Last, must(fork.Info()).Last}, last, last)
		want(t, "the fork's last entry", []record.EntryID{must(fork.LastEntry())}, e.ID)

		got := must(s.Ask(ctx, heddle.Text("probe")))
		want(t, "the strand and the fork", []string{must(s.On(name).Ask(ctx, heddle.Text("probe"))), must(fork.Ask(ctx, heddle.Text("probe")))}, got, got)
		state := got[strings.LastIndex(got, "with "):]
		if !strings.HasPrefix(state, fmt.Sprint("with ", marks)) || strings.Count(got, "Not run") != owed || strings.Contains(got, "compacted") != compacted {
			t.Errorf("at %s %d, with %v and %d results owed, the model saw %s", e.Kind, e.ID, marks, owed, got)
		}
		fork.Close()
	}
	if !compacted {
		t.Error("nothing was compacted")
	}
}

func TestARewindCanBeUndone(t *testing.T) {
	path, ctx := newPath(t), t.Context()
	s := open(t, path, diarist())
	must(s.Ask(ctx, heddle.Text("work a")))
	must(s.Facts().Commit(heddle.Rewind(heddle.Main, 0)))
	rewind := must(s.Entry(must(s.Info()).Leaf))
	if got := must(s.Ask(ctx, heddle.Text("probe"))); strings.Contains(got, "a1") || rewind.Kind != record.KindRewind || rewind.Parent != 0 {
		t.Errorf("after %+v the model saw %s", rewind, got)
	}
	must(s.Facts().Commit(heddle.Rewind(heddle.Main, rewind.Left)))
	s.Close()
	if got := must(open(t, path, diarist()).Ask(ctx, heddle.Text("probe"))); !strings.Contains(got, "with [a a1 a2]") || strings.Count(got, "probe") != 1 {
		t.Errorf("the model saw %s", got)
	}
}

func TestAForkOfABusySessionIsIdleAndOwesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var private *heddle.Facts
		agent, ctx, path := actor(asking(about("rm"))), t.Context(), newPath(t)
		agent.Models = func(string) ([]model.Model, error) { return []model.Model{agreeable()}, nil }
		agent.Features = []heddle.Feature{{Name: "f", Open: func(_ *heddle.Session, f *heddle.Facts) error { private = f; return nil }}}
		side := heddle.NewStrand("side", record.StrandConfig{Model: "other"}, 0)
		s := open(t, newPath(t), agent)
		must(private.Commit(heddle.Once("k"), heddle.Put("grant", true), side))
		must(s.On("side").Ask(ctx, heddle.Text("hello")))
		must(s.Prompt(heddle.Text("go")))
		must(s.FollowUp(heddle.Text("later")))
		q := pending(s)[0]
		must(0, s.Fork(ctx, path, 0))
		if err := s.Fork(ctx, path, 1); !errors.Is(err, fs.ErrExist) || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
			t.Errorf("a second fork gave %v, and left %v", err, must(os.ReadDir(filepath.Dir(path))))
		}

		fork := open(t, path, agent)
		want(t, "strands", []string{fmt.Sprint(fork.Live())}, fmt.Sprint([]record.StrandInfo{{Name: heddle.Main, Leaf: q.ID}}))
		want(t, "charges and facts", []int{len(must(fork.Charges())), len(must(private.List("")))}, 0, 0)
		refused(t, fork, allow(q, "ann"), heddle.ErrStale, "question")
		must(private.Commit(heddle.Once("k"), side))
		want(t, "answers", []string{must(fork.On("side").Ask(ctx, heddle.Text("hello"))), must(fork.Ask(ctx, heddle.Text("go on")))}, "ok", "done")
	})
}

func TestHistoryIsPagedBackwards(t *testing.T) {
	s := open(t, newPath(t), heddle.Agent{Model: agreeable()})
	for range 100 {
		must(s.Ask(t.Context(), heddle.Text("go")))
	}
	ids := func(entries []record.Entry, err error) (ids []record.EntryID) {
		for _, e := range must(entries, err) {
			ids = append(ids, e.ID)
		}
		return ids
	}
	want(t, "the latest", ids(s.Before(0, 2, 1<<20)), 300, 301)
	want(t, "the oldest", ids(s.Before(3, 100, 1<<20)), 1, 2)
	want(t, "at least one", ids(s.Before(10, 100, 1)), 9)
	want(t, "none", ids(s.Before(1, 100, 1<<20)))
	if n := len(ids(s.Before(9999, 100, 2000))); n < 4 || n > 16 {
		t.Errorf("%d entries in 2000 bytes", n)
	}

	must(s.Facts().Commit(heddle.Rewind(heddle.Main, 255)))
	wanted := record.EntryID(302)
	for e, err := range s.Branch(302) {
		want(t, "the branch", []record.EntryID{must(e, err).ID}, wanted)
		wanted = min(255, wanted-1)
	}
	want(t, "its root", []record.EntryID{wanted}, 0)
}
