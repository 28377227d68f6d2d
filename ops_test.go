package heddle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

func agreeable() *scripted.Model {
	return scripted.Func(func(context.Context, model.Request) scripted.Turn { return scripted.Say("ok") })
}

func TestOnceActsOnceAcrossARestart(t *testing.T) {
	var private *heddle.Facts
	path, agent := newPath(t), heddle.Agent{Features: []heddle.Feature{{Name: "f", Open: func(_ *heddle.Session, f *heddle.Facts) error { private = f; return nil }}}}
	s := open(t, path, agent, heddle.Held)
	refused(t, s, s.Facts().Bind(heddle.Once("k"), heddle.Deliver(heddle.Main, record.Prompt, heddle.Text(" "))), heddle.ErrInvalid, "empty")
	first := must(s.Facts().Commit(heddle.Once("k"), heddle.Resume(heddle.Main, record.Limits{}), heddle.Deliver(heddle.Main, record.Prompt, heddle.Text("go"))))
	s.Close()

	s = open(t, path, agent, heddle.Held)
	again := must(s.Facts().Commit(heddle.Put("", 1), heddle.Expect("x", 9), heddle.Deliver(heddle.Main, record.Prompt, heddle.Text("go")), heddle.Once("k")))
	if first.Repeated || !again.Repeated || again.Seq != first.Seq || again.Runs[0] != nil || again.Runs[1].ID != first.Runs[1].ID {
		t.Errorf("got %+v and then %+v", first, again)
	}
	other := must(s.Facts().Commit(private.Bind(heddle.Once("k"), heddle.Put("mine", 1))))
	want(t, "repeated, shared and private", []any{other.Repeated, len(must(s.Facts().List(""))), len(must(private.List("")))}, false, 0, 1)
	want(t, "inputs", texts(s, record.KindInput), "go")
}

func TestAHeldSessionKeepsAnEditedQueueForLater(t *testing.T) {
	path := newPath(t)
	s := open(t, path, heddle.Agent{}, heddle.Held)
	must(s.Prompt(heddle.Text("one")))
	must(s.Steer(heddle.Text("dropped steer")))
	dropped, last := must(s.FollowUp(heddle.Text("dropped"))), must(s.FollowUp(heddle.Text("typo")))
	queue := must(s.On(heddle.Main).Queue())
	must(s.Facts().Commit(heddle.Withdraw(heddle.Main, queue[0].Number), heddle.Withdraw(heddle.Main, queue[1].Number),
		heddle.EditQueued(heddle.Main, queue[2].Number, heddle.Text("two").Parts)))
	refused(t, s, heddle.Withdraw(heddle.Main, queue[0].Number), heddle.ErrStale, "not in the queue")
	refused(t, s, heddle.EditQueued(heddle.Main, 1, heddle.Text("x").Parts), heddle.ErrStale, "not in the queue")
	refused(t, s, heddle.EditQueued(heddle.Main, queue[2].Number, nil), heddle.ErrInvalid, "empty")
	refused(t, s, heddle.Configure(heddle.Main, record.StrandConfig{}), heddle.ErrBusy, "open")
	refused(t, s, heddle.Rewind(heddle.Main, 0), heddle.ErrBusy, "open")
	must(0, s.Proceed())
	must(s.Context())
	want(t, "stored", []any{must(dropped.Wait(t.Context())).Status, must(s.History.Queue(heddle.Main))[0].Input.Parts[0].Text}, any(record.Aborted), "two")
	s.Close()

	s = open(t, path, heddle.Agent{Model: agreeable()})
	must(s.Run(last.ID).Wait(t.Context()))
	want(t, "conversation", texts(s, record.KindInput, record.KindReply), "one", "ok", "two", "ok")
	want(t, "requests", []int{len(must(s.Charges()))}, 2)
}

func TestRefusalsMatchErrInvalid(t *testing.T) {
	s := open(t, newPath(t), heddle.Agent{}, heddle.Held)
	var flood []heddle.Op
	for range 1002 {
		flood = append(flood, heddle.Deliver(heddle.Main, record.FollowUp, heddle.Text("x")))
	}
	for says, op := range map[string]heddle.Op{
		"already queued":   s.Facts().Bind(flood...),
		"over 32 MB":       heddle.Deliver(heddle.Main, record.Prompt, heddle.Text(strings.Repeat("x", 33<<20))),
		"unknown delivery": heddle.Deliver(heddle.Main, "shout", heddle.Text("x")),
		"a name is":        heddle.NewStrand("a/b", record.StrandConfig{}, 0),
		"no entry 7":       heddle.NewStrand("a", record.StrandConfig{}, 7),
		"no entry -1":      heddle.Rewind(heddle.Main, -1),
		"no tool":          heddle.Configure(heddle.Main, record.StrandConfig{Tools: []string{"x"}}),
		"a key is":         heddle.Once(""),
	} {
		refused(t, s, op, heddle.ErrInvalid, says)
	}
}

func TestANewDirectoryReachesToolsAndThePin(t *testing.T) {
	path, agent := newPath(t), actor(func(_ context.Context, call tool.Call) (tool.Result, error) { return tool.Text("in " + call.Dir), nil })
	agent.Model = scripted.Func(func(_ context.Context, req model.Request) scripted.Turn {
		if scripted.Replies(req)%2 == 0 {
			return scripted.Call("act", "{}")
		}
		return scripted.Say(fmt.Sprint(req.System, ", ", req.Messages[len(req.Messages)-1].Text()))
	})
	agent.Features = []heddle.Feature{{Name: "f", Instructions: func(_ context.Context, turn *heddle.Turn) (string, error) { return "at " + turn.Dir, nil }}}
	s := open(t, path, agent)
	for _, dir := range []string{"/a", "/b"} {
		must(s.Facts().Commit(heddle.Configure(heddle.Main, record.StrandConfig{Dir: dir})))
		want(t, "answer", []string{must(s.Ask(t.Context(), heddle.Text("go")))}, "at "+dir+", in "+dir)
	}
	s.Close()
	want(t, "stored", []string{open(t, path, agent).Live()[0].Config.Dir}, "/b")
}
