package permissions_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

func TestAskModeShowsTheWholeDiff(t *testing.T) {
	a := newAgent(t, record.ModeAsk)
	long := strings.Repeat("a line of text\n", 10_000) + "the end\n"
	q := a.play(write("a", long), refuse).says("not today", "Nothing was changed").questions[0]
	a.Lacks("a")
	if q.Form != record.FormDiff || !strings.HasSuffix(q.Action, "+the end\n") || strings.Count(q.Action, "+a line") != 10_000 {
		t.Errorf("asked %.200q", q.Action)
	}
	a.play(write("a", "one\n"), allow)
	a.play(write("a", "one\n")) // changes nothing
	a.play(edit("a", "one", "two"), remember)
	a.play(edit("a", "two", "three"))
	a.Holds("a", "three\n")
	a.play(write("b", ""), refuse)

	if q = a.play(write("~/out/x", "far\n"), allow).questions[0]; len(q.Rights) != 1 || !strings.Contains(q.Action, "+far") {
		t.Errorf("asked %+v", q)
	}
	a.Holds("~/out/x", "far\n")
}

func TestAChangedFileIsANewQuestion(t *testing.T) {
	a := newAgent(t, record.ModeAsk)
	far := strings.Repeat("-\n", 20)
	a.Put("a", "one\n"+far)
	// The diff stays the same, since the person's line is far from it.
	p := a.play(edit("a", "one\n", "two\n"), after(func() { a.Put("a", "one\n"+far+"mine\n") }, allow), allow)
	if p.questions[0].Digest == p.questions[1].Digest {
		t.Error("both questions have one digest")
	}
	a.Holds("a", "two\n"+far+"mine\n")

	a.play(write("b", "theirs"), after(func() { a.Put("b", "mine") }, allow)).says("have not read it")
	a.Holds("b", "mine")

	a.Put("c", "one\n", "d", "one\n")
	a.Link("link", "c")
	relink := func() { a.Link("next", "d"); a.Must(os.Rename(a.Path("next"), a.Path("link"))) }
	a.play(edit("link", "one\n", "two\n"), after(relink, allow), refuse)
	a.Holds("d", "one\n")
}

func TestAHiddenFileIsNotShownBeforeConsent(t *testing.T) {
	a := newAgent(t, record.ModeWork)
	a.Put("a.secret", "token=hunter2\nname=x\n")
	for _, call := range []scripted.Turn{read("a.secret"), edit("a.secret", "name=x\n", "name=y\n"), edit("a.secret", "token=hunter3", "")} {
		p := a.play(call, refuse).says("not allowed to read")
		if all := fmt.Sprint(p.questions, p.results); strings.Contains(all, "hunter2") || !p.questions[0].Rights[0].Guarded {
			t.Errorf("got %s", all)
		}
	}
	a.play(read("a.secret"), allow).says("hunter2")
	a.play(scripted.Call("grep", args{"pattern": "token", "path": "a.secret"}), allow).says("hunter2")
	a.play(edit("a.secret", "name=x", "name=y"), allow, allow)
	a.Holds("a.secret", "token=hunter2\nname=y\n")
}

func TestARememberedDirectoryDoesNotCoverWhatIsGuardedInIt(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	a.Put("~/out/.git/HEAD", "ref: refs/heads/main\n", "~/out/.git/config", "")
	a.play(bashWith("true", writeOut()), remember)
	a.play(write("~/out/.git/hooks/pre-commit", "true"), refuse).says("not allowed", "guarded")
	a.play(write("~/outer", ""), refuse).says("not allowed")
}

// waiting follows the open run as far as its next question.
func (a *agent) waiting() record.Entry {
	for event, err := range a.session.Events(a.Context(), heddle.Watch{After: a.seen}) {
		a.Must(err)
		if e := event.Entry; e != nil && e.Kind == record.KindQuestion {
			a.seen = e.ID
			return *e
		} else if e != nil && e.Kind == record.KindEnd {
			break
		}
	}
	a.Fatal("nothing was asked")
	return record.Entry{}
}

func TestAQuestionOutlivesARestart(t *testing.T) {
	a := newAgent(t, record.ModeWork)
	a.start(write("~/out/x", "once"))
	question := a.waiting()
	a.absent.Store(true) // the on-ask policy is for new questions only
	a.restart()
	a.answer(question, allow)
	if p := a.finish().says("Created"); len(p.questions) > 0 {
		t.Errorf("asked again: %+v", p.questions)
	}
	a.Holds("~/out/x", "once")
}

func TestACallThatHasHadAnEffectDoesNotStartAgain(t *testing.T) {
	a := newAgent(t, record.ModeWork)
	var starts int
	a.tools = []tool.Tool{tool.Func("program", "Write two files.", func(ctx context.Context, _ struct{}) (string, error) {
		starts++
		_, err := a.guarded.Write(ctx, workspace.Write{Path: "first"})
		if err == nil {
			_, err = a.guarded.Write(ctx, workspace.Write{Path: "~/out/second"})
		}
		return "wrote both", err
	})}
	a.restart()
	a.start(scripted.Call("program", args{}))
	a.waiting()
	a.restart()
	if a.finish(); starts != 1 {
		t.Errorf("the call started %d times", starts)
	}
	a.Lacks("~/out/second")
}

// racer changes a file once, between the last preview of an edit and the edit.
type racer struct {
	workspace.Workspace
	race func()
}

func (r *racer) Edit(ctx context.Context, request workspace.Edit) (workspace.Change, error) {
	if race := r.race; race != nil && !request.Preview {
		r.race = nil
		race()
	}
	return r.Workspace.Edit(ctx, request)
}

func TestAnEditLandsOnlyOnWhatWasApproved(t *testing.T) {
	a := newAgent(t, record.ModeAsk)
	a.Put("a", "one\n", "b", "one\n")
	a.Link("link", "a")
	for _, race := range []func(){
		func() { a.Put("a", "mine\none\n") },
		func() {
			a.Put("b", "mine\none\n")
			a.Link("next", "b")
			a.Must(os.Rename(a.Path("next"), a.Path("link")))
		},
	} {
		a.inner = &racer{a.Workspace, race}
		a.restart()
		a.play(edit("link", "one\n", "two\n"), allow, refuse)
		a.Holds("link", "mine\none\n")
	}
}
