package permissions_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/internal/feature/permissions"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

func newJailed(t *testing.T, mode record.Mode) *agent {
	a := newAgent(t, mode)
	a.NeedJail()
	return a
}

func writeOut() args { return args{"write": []string{"~/out"}} }

func TestB5CompoundCommands(t *testing.T) {
	a := newJailed(t, record.ModeAsk)
	a.withRules([]string{"cd *", "pwd"}, []string{"git clean *"})
	a.Put("a/x.py", "")
	a.play(bash("cd a && pwd")).says(a.Path("a"))
	q := a.play(bash("cd a && python3 x.py"), refuse).says(`ann refused, saying "not today"`, "Nothing was run").questions[0]
	if q.Action != "cd a && python3 x.py" || q.Form != record.FormCommand {
		t.Errorf("asked %+v", q)
	}
	a.absent.Store(true)
	for _, mode := range []record.Mode{record.ModeWork, record.ModeAsk, record.ModePlan} {
		a.set(mode, record.AskAllow)
		a.play(bash("touch ran; git fetch && git clean -fd")).says(`deny rule "git clean *"`)
		a.play(bash("touch ran; git $x")).says("might break the deny rule", "--on-ask wait")
	}
	a.Lacks("ran")

	a.absent.Store(false)
	a.set(record.ModeWork, record.AskDeny)
	if q := a.play(bash("x=echo; $x hello"), allow).says("hello").questions[0]; q.Keeps != "" {
		t.Errorf("a command that cannot be judged offers to keep %q", q.Keeps)
	}
}

func TestARightIsAskedForAndUsedOnce(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	a.play(bash("echo 1 >~/out/x")).says(`"permissions": {"write":["` + a.Path("~/out"))
	a.Lacks("~/out/x")

	q := a.play(bashWith("echo 1 >~/out/x", args{"write": []string{"~/out", "."}}), allow).questions[0]
	a.Holds("~/out/x", "1\n")
	if want := []record.Right{{Kind: record.RightWrite, Target: a.Path("~/out")}}; !slices.Equal(q.Rights, want) {
		t.Errorf("asked for %v; want %v", q.Rights, want)
	}
	contains(t, q.Text, a.Path("."))
	a.play(bash("echo 2 >~/out/x"))
	a.play(bashWith("echo 3 >~/out/x", writeOut()), refuse).says("not allowed to write "+a.Path("~/out"), "not today")
	a.Holds("~/out/x", "1\n")
}

func TestARememberedRightLastsUntilForgotten(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	q := a.play(bashWith("echo 1 >~/out/x", writeOut()), remember).questions[0]
	a.play(bash("echo 2 >>~/out/x"))
	a.restart()
	a.play(bashWith("echo 3 >>~/out/x", args{"write": []string{"~/out/x"}}))
	a.play(write("~/out/y", "4"))
	a.Holds("~/out/y", "4")

	grants := a.forgetAll()
	if len(grants) != 1 || grants[0].By != "ann" || grants[0].At.IsZero() || grants[0].Text != q.Keeps {
		t.Fatalf("the grants were %+v; the question offered %q", grants, q.Keeps)
	}
	a.play(bash("echo 5 >>~/out/x"))
	a.Holds("~/out/x", "1\n2\n3\n")
	if _, err := a.Forget(grants[0].ID); !errors.Is(err, permissions.ErrNoGrant) {
		t.Errorf("forgetting twice: %v", err)
	}
}

func TestARememberedPathThatBecomesALinkGivesNothing(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	a.play(bashWith("true", writeOut()), remember)
	a.Put("~/other/x", "mine")
	a.Must(os.Remove(a.Path("~/out")))
	a.Link("~/out", a.Path("~/other"))
	a.play(bash("echo theirs >~/out/x; echo ran")).says("ran")
	a.Holds("~/other/x", "mine")
}

func TestWhatIsForgottenWhileAQuestionWaitsIsAskedAgain(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	a.play(bashWith("true", writeOut()), remember)
	both := args{"write": []string{"~/out"}, "no_time_limit": true}
	p := a.play(bashWith("touch ~/out/x", both), after(func() { a.forgetAll() }, allow), refuse)
	if len(p.questions[0].Rights) != 1 || len(p.questions[1].Rights) != 2 {
		t.Errorf("asked %+v", p.questions)
	}
	a.Lacks("~/out/x")
}

func TestARememberedCommandIsThatCommandThere(t *testing.T) {
	a := newJailed(t, record.ModeAsk)
	a.Put("sub/x", "")
	a.play(bash("echo hi"), remember)
	a.play(bash("echo hi")).says("hi")
	a.play(bash("echo hi; echo ho"), refuse)
	a.play(scripted.Call("bash", args{"command": "echo hi", "cwd": "sub"}), refuse)
	untimed := args{"no_time_limit": true}
	a.play(bashWith("echo hi", untimed), remember)
	a.play(bashWith("echo hi", untimed)).says("hi")
	a.set(record.ModeWork, record.AskDeny)
	a.play(bashWith("echo ho", untimed), refuse).says("no time limit")
}

func TestOnlyAPersonGrantsGuardedRightsAndOnlyOnce(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	a.Put("~/.ssh/id_test", "dummy key")
	for _, wanted := range []args{{"read": []string{"~/.ssh/id_test"}}, {"unjailed": true}} {
		call := bashWith("cat ~/.ssh/id_test", wanted)
		a.absent.Store(true)
		a.set(record.ModeWork, record.AskAllow)
		a.play(call).says("only a person")
		a.absent.Store(false)
		q := a.play(call, allow).says("dummy key").questions[0]
		if _, err := a.Remember(q, record.Answer{Allow: true, Digest: q.Digest}, time.Now()); q.Keeps != "" || !errors.Is(err, permissions.ErrOnceOnly) {
			t.Errorf("%v offers to keep %q: %v", wanted, q.Keeps, err)
		}
	}
}

func TestUnattended(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	a.absent.Store(true)
	ask := scripted.Call("ask", args{"question": "Which?", "choices": []string{"a", "b"}})
	a.play(bashWith("echo 1 >~/out/x", writeOut())).says("nobody is attached", "--add-dir", "--on-ask wait|allow")
	a.play(bashWith("true", args{"network": true})).says("--network full")
	a.play(ask).says("decide yourself")
	a.Lacks("~/out/x")

	a.set(record.ModeAsk, record.AskAllow)
	a.play(bashWith("echo 1 >~/out/x", writeOut()))
	a.Holds("~/out/x", "1\n")
	a.play(ask).says("decide yourself")

	a.set(record.ModeWork, record.AskWait)
	q := a.play(ask, func(record.Question) record.Answer { return record.Answer{Text: "b, please"} }).says("b, please").questions[0]
	if !q.Words || len(q.Choices) != 2 {
		t.Errorf("asked %+v", q)
	}
	a.play(scripted.Call("ask", args{"question": " "})).says("give a question")
}

func TestRepeatsAreFolded(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	var reworded, different []scripted.Turn
	for i := range 40 {
		reworded = append(reworded, bashWith(fmt.Sprint("echo ", i), writeOut()))
		a.Put(fmt.Sprint(i, ".secret"), "")
		different = append(different, read(fmt.Sprint(i, ".secret")))
	}
	a.start(reworded[:5]...)
	a.finish(refuse, refuse, refuse).says("refused too often")
	a.play(reworded[0], allow).says("0") // a new run starts afresh

	a.absent.Store(true)
	a.start(different...)
	if p := a.finish().says("nobody is attached"); len(p.questions) != 30 || len(p.results) != 40 {
		t.Errorf("%d questions for %d calls", len(p.questions), len(p.results))
	}
}

func TestWithNoCallThereIsNoQuestion(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	if out, err := a.guarded.Run(t.Context(), workspace.Command{Script: "echo hi", Timeout: time.Minute}, workspace.Streams{}); err != nil || out.Text != "hi\n" {
		t.Errorf("got %q, %v", out.Text, err)
	}
	_, err := a.guarded.Run(t.Context(), workspace.Command{Script: "touch ran"}, workspace.Streams{})
	contains(t, fmt.Sprint(err), "no time limit")
	forged := []record.Right{{Kind: record.RightWrite, Target: a.Path("~/out")}}
	_, err = a.guarded.Write(t.Context(), workspace.Write{Path: "~/out/x", Rights: forged})
	contains(t, fmt.Sprint(err), "not allowed")
	a.Lacks("ran")
	a.Lacks("~/out/x")
}
