package permissions_test

import (
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace/workspacetest"
)

func TestPlanModeChangesNothing(t *testing.T) {
	a := newJailed(t, record.ModeWork)
	a.Put("a", "one\n")
	a.play(bashWith("true", writeOut()), remember)
	a.set(record.ModePlan, record.AskAllow)
	a.play(write("b", "x")).says("plan mode")
	a.play(edit("a", "one", "two")).says("plan mode")
	a.play(bash("echo two >a; touch b ~/out/x; cat a")).says("one")
	for _, wanted := range []args{writeOut(), {"unjailed": true}, {"network": true}, {"hosts": []string{"registry.test"}}} {
		a.play(bashWith("touch b", wanted)).says("plan mode")
	}
	a.Holds("a", "one\n")
	a.Lacks("b")
	a.Lacks("~/out/x")

	config := a.Config
	config.Disabled, config.Private = true, t.TempDir()
	a.inner = workspacetest.OpenLocal(t, config)
	a.restart()
	a.play(bash("touch b")).says("no sandbox")
	a.Lacks("b")
}

func TestTheStricterModeWins(t *testing.T) {
	a := newJailed(t, record.ModeAsk)
	toPlan := after(func() { a.set(record.ModePlan, record.AskDeny) }, allow)
	a.play(bash("touch x; echo ran"), toPlan).says("ran")
	a.play(bashWith("touch x; echo ran", args{"no_time_limit": true}), after(func() { a.set(record.ModeAsk, record.AskDeny) }, allow)).says("ran")
	a.play(write("x", ""), toPlan).says("plan mode")
	a.set(record.ModeWork, record.AskDeny)
	a.play(bashWith("touch ~/out/x", writeOut()), toPlan).says("plan mode")
	a.Lacks("x")
	a.Lacks("~/out/x")
}

func TestTheModelIsToldOfTheModeByNotes(t *testing.T) {
	a := newAgent(t, record.ModeWork)
	a.Put("a", strings.Repeat("some text to compact\n", 500))
	told := func(p played, modes ...string) {
		t.Helper()
		if len(p.notes) != len(modes) {
			t.Fatalf("got the notes %q; want %q", p.notes, modes)
		}
		for i, mode := range modes {
			contains(t, p.notes[i], "mode is now "+mode)
		}
	}
	told(a.play(read("a")))
	system := a.last.System

	a.set(record.ModeAsk, record.AskDeny)
	a.start(read("a"), write("b", ""), read("a"), read("a"))
	told(a.finish(after(func() { a.set(record.ModePlan, record.AskDeny) }, refuse)), "ask", "plan")
	if a.last.System != system {
		t.Error("the system prompt changed")
	}

	_, err := a.session.Compact()
	a.Must(err)
	a.finish()
	var checkpoint string
	for e, err := range a.session.Entries(0) {
		if a.Must(err); e.Kind == record.KindCheckpoint {
			checkpoint = e.Message.Text()
		}
	}
	contains(t, checkpoint, "mode is now plan")

	a.set(record.ModeWork, record.AskDeny)
	a.restart()
	told(a.play(read("a")), "work")
	told(a.play(read("a")))
}
