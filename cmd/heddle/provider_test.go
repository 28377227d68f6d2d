package main

import (
	"os"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
)

// The providers' packages test each fault's whole kind. These follow one of each through the binary.

func TestP2ACutStreamIsRetriedAndNotDoubled(t *testing.T) {
	inEachDialect(t, func(t *testing.T, model string) {
		u := newUser(t, modeltest.Sequence(modeltest.Reply{Text: "Half a sentence, and the rest.", Cut: true}, say("The whole sentence.")))
		p := u.heddle(0, "run", "--model", model, "go")
		u.is(&p.stdout, "The whole sentence.\n")
		u.has(&p.stderr, "attempt 1 of 10 failed")
		u.is(u.lastRequest().Step(), 0)
	})
}

func TestP4ALongWaitStopsAtOnceAndAShortOneCanBeCancelled(t *testing.T) {
	limited := func(seconds string) modeltest.Reply {
		return modeltest.Reply{Status: 429, Text: "Slow down, please", Header: map[string]string{"Retry-After": seconds}}
	}
	inEachDialect(t, func(t *testing.T, model string) {
		u := newUser(t, modeltest.Sequence(limited("86400"), limited("120"), say("ok")))
		u.has(&u.heddle(1, "run", "--model", model, "go").stderr, "Slow down, please")
		p := u.start("", "run", "--continue")
		u.untilOrExit(p, "the wait is shown", func() bool { return strings.Contains(p.stderr.String(), "trying again in 2m0s") })
		u.signal(p, os.Interrupt)
		p.exits(130)
		u.is(&u.heddle(0, "run", "--continue").stdout, "ok\n")
		u.is(len(u.server.Requests()), 3)
	})
}

func TestP6ACutCallIsNeverRunAndAFewEndTheRun(t *testing.T) {
	inEachDialect(t, func(t *testing.T, name string) {
		cut := call("fs_write", `{"path":"a.go","content":"pack`)
		cut.Stop = model.StopLength
		u := newUser(t, steps(cut))
		u.has(&u.heddle(1, "run", "--model", name, "go").stderr, "kept repeating")
		u.has(u.server.Requests()[1].Results(), "cut off")
		u.is([]any{len(u.server.Requests()), u.read("a.go")}, []any{5, ""})
	})
}

func TestP7ReasoningIsReplayedAfterARestart(t *testing.T) {
	inEachDialect(t, func(t *testing.T, model string) {
		u := newUser(t, steps(bash("true"), say("ok")))
		u.heddle(0, "run", "--model", model, "go")
		before := u.lastRequest()
		u.heddle(0, "run", "--continue", "more")
		u.has(u.lastRequest().Turns, "I need the shell")
		u.is(u.lastRequest().Extends(before), true)
	})
}

func TestH5H6BlankRepliesAndBadBytesDoNotSpoilTheNextTurn(t *testing.T) {
	inEachDialect(t, func(t *testing.T, model string) {
		u := newUser(t, modeltest.Sequence(bash("true", `printf '\377\376'`, "yes 😀 | tr -d '\\n' | head -c 100001"), say("\n\n"), say(""), say("ok")))
		u.heddle(0, "run", "--model", model, "go")
		u.heddle(0, "run", "--continue", "hello?")
		u.is(&u.heddle(0, "run", "--continue", "anyone?").stdout, "ok\n")
	})
}
