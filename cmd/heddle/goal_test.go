package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/record"
)

type goalResult struct {
	Status, Error string
	Goal          record.Goal
}

func (u *user) goalResult(p *process) (result goalResult) {
	u.t.Helper()
	lines := strings.Split(strings.TrimSpace(p.stdout.String()), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &result); err != nil {
		u.t.Fatal(err)
	}
	return result
}

func TestAGoalFansOutIsKilledTwiceAndEndsOnlyOnceItsCheckPasses(t *testing.T) {
	spawn := func(name string) modeltest.Call {
		return modeltest.Call{Name: "agent_spawn", Args: fmt.Sprintf(`{"brief":"Fix your part.","purpose":%q,"worktree":true}`, name)}
	}
	apply := func(name string) modeltest.Reply {
		return call("agent_patch", fmt.Sprintf(`{"action":"apply","handle":%q}`, name))
	}
	gate := make(chan struct{})
	u := newUser(t, byAgent(map[string]modeltest.Script{
		"main": steps(modeltest.Reply{Calls: []modeltest.Call{spawn("lexer"), spawn("parser")}}, call("agent_wait", `{}`),
			apply("lexer"), apply("parser"), say("All done, I think."), bash("echo ok >> docs"), say("Now it is done.")),
		"lexer":  steps(bash("echo ok >> lexer"), say("The lexer is fixed.")),
		"parser": steps(bash("echo ok >> parser"), modeltest.Reply{Text: "The parser is fixed.", Hang: gate}),
	}))
	u.write("test.sh", `echo run >> checks; until [ -e go ]; do sleep 0.02; done
for part in lexer parser docs; do [ "$(cat $part)" = ok ] || { echo "FAIL $part"; exit 1; }; done`)

	p := u.start("", "run", "--model", "anthropic/test", "--goal", "tests pass", "--check", "sh test.sh")
	u.untilOrExit(p, "one child has finished, and the other is halfway", func() bool {
		return strings.Contains(p.stderr.String(), "[lexer] [completed") && strings.Contains(p.stderr.String(), "[parser]   ✓")
	})
	u.signal(p, os.Kill)
	p.exits(-1)
	u.is(u.read("lexer")+u.read("checks"), "")
	close(gate)

	p = u.start("", "run", "--continue")
	u.untilOrExit(p, "the check has begun", func() bool { return u.read("checks") != "" })
	u.signal(p, os.Kill)
	u.lacks(&p.exits(-1).stderr, "[lexer]")
	u.has(&u.heddle(0, "sessions", "goal").stdout, "tests pass", "checking")

	u.write("go", "")
	p = u.heddle(0, "run", "--continue")
	u.is(&p.stdout, "Now it is done.\n")
	u.has(&p.stderr, "◎ The goal is not met: the check exited with code 1", "    FAIL docs", "◎ The goal is met: the check passed")
	u.is(u.read("lexer")+u.read("parser")+u.read("docs")+u.read("checks"), "ok\nok\nok\nrun\nrun\nrun\n")
	lexer := 0
	for _, r := range u.server.Requests() {
		if strings.Contains(r.System, "Your name is lexer") {
			lexer++
		}
	}
	u.is(lexer, 2)
	u.is(u.goalResult(u.heddle(0, "run", "--continue", "--json")).Goal.Status, record.GoalMet)
}

func TestAGoalThatIsNotMetFailsWithItsCause(t *testing.T) {
	u := newUser(t, steps(say("It is done, honestly.")))
	for _, flags := range [][]string{{"--check", "true", "hi"}, {"--goal", " "}, {"--goal", "x", "--check", ""}, {"--goal", "x", "--goal-tokens", "0"}, {"--goal", "x", "--check", "echo " + modeltest.Key}} {
		u.heddle(2, append([]string{"run", "--model", "anthropic/test"}, flags...)...)
	}
	u.write("key", modeltest.Key)
	p := u.heddle(1, "run", "--model", "anthropic/test", "--mode", "ask", "--goal", "fixed", "--check", "cat key; touch ../outside; test -e fixed", "Fix it")
	u.has(&p.stderr, "did no work", "goal stopped (no_progress)")
	u.has(u.lastRequest().Prompt(), "Read-only file system")
	u.lacks(string(u.lastRequest().Body), modeltest.Key)

	result := u.goalResult(u.heddle(1, "run", "--continue", "--json", "--max-steps", "1"))
	u.is(result.Status+" "+string(result.Goal.Cause), "limited run_limit")
	u.heddle(0, "run", "--continue", "--max-steps", "0", "An aside, which is no part of the goal")
	u.write("fixed", "")
	u.heddle(0, "run", "--continue", "--goal", "fixed", "--check", "test -e fixed")
}

// reviewed has a second model answer for the advisor and the reviewer.
func reviewed(main, second modeltest.Script) modeltest.Script {
	return func(r *modeltest.Request) modeltest.Reply {
		if r.Model == "test" {
			return main(r)
		} else if len(r.Results()) > 0 {
			return say("Done.")
		}
		return second(r)
	}
}

const withAdvisor = "[roles]\nmain = [\"anthropic/test\"]\nadvisor = [\"openai/second\"]\n"

func TestTheAdvisorReviewsAGoalAcrossAKill(t *testing.T) {
	gate := make(chan struct{})
	u := newUser(t, reviewed(steps(say("Done."), bash("echo x > notes"), say("Really done.")), func(r *modeltest.Request) modeltest.Reply {
		reply := call("verdict", fmt.Sprintf(`{"met":%t,"reason":"The notes are missing."}`, strings.Contains(r.Prompt(), "echo x")))
		reply.Hang = gate
		return reply
	}))
	u.write("~/.heddle/config.toml", withAdvisor)
	p := u.start("", "run", "--goal", "there are notes", "--check", "true")
	u.untilOrExit(p, "the review has begun", func() bool { return len(u.server.Requests()) == 2 })
	u.signal(p, os.Kill)
	p.exits(-1)
	var tools []string
	for _, spec := range u.lastRequest().Tools {
		tools = append(tools, spec.Name)
	}
	u.is(tools, "[fs_read grep glob verdict]")
	close(gate)
	p = u.heddle(0, "run", "--continue")
	u.has(&p.stderr, "the reviewer disagrees", "    The notes are missing.", "The goal is met: the reviewer agrees")
	u.is(&p.stdout, "Really done.\n")
}

func TestAReviewUnderWayNeitherDelaysAnExitNorShows(t *testing.T) {
	asked, never := make(chan struct{}), make(chan struct{})
	u := newOperator(t, reviewed(steps(bash("true"), modeltest.Reply{Text: "Done.", Hang: asked}), func(*modeltest.Request) modeltest.Reply {
		close(asked)
		return modeltest.Reply{Text: "Let me think.", Hang: never}
	}))
	u.write("~/.heddle/config.toml", withAdvisor+"[advisor]\nevery = 1\n")
	u.lacks(&u.heddle(0, "run", "Work").stderr, "advisor")
	u.is(u.latest().Status, "completed")
	u.heddle(0, "sessions", "rewind", "--yes")
}

func TestADetachedGoalIsPausedAndResumed(t *testing.T) {
	u := newOperator(t, steps(say("Done.")))
	id := strings.TrimSpace(u.out("run", "--model", "anthropic/test", "--detach", "--goal", "it passes", "--check", "until [ -e go ]; do sleep 0.02; done"))
	p := u.start("", "run", "--session", id)
	u.until("it is checking", func() bool {
		return strings.Contains(u.out("sessions", "goal", id), "checking") && strings.Contains(p.stderr.String(), "joining its run")
	})
	u.heddle(0, "sessions", "goal", "pause", id)
	u.has(&p.exits(1).stderr, "paused it", "goal paused (person)")
	u.write("go", "")
	u.heddle(0, "sessions", "goal", "resume", id)
	u.finish(id)
	u.has(u.out("sessions", "goal", id, "--json"), `"status":"met"`)
	u.heddle(0, "sessions", "goal", "clear", id)
	u.is(u.out("sessions", "goal", id, "--json"), "null")
}

func TestTerminalGoalAndAdvisor(t *testing.T) {
	u := newUser(t, reviewed(func(r *modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Prompt(), "Mind the gap") {
			return say("I have minded it.")
		}
		return say("Done.")
	}, func(r *modeltest.Request) modeltest.Reply {
		if strings.Contains(r.System, "You are the reviewer") {
			return call("verdict", `{"met":true,"reason":"So it is."}`)
		}
		return call("advise", `{"verdict":"block","text":"Mind the gap."}`)
	}))
	u.write("~/.heddle/config.toml", withAdvisor)
	p := u.terminal(100, 40, "--goal", "it passes", "--check", "until [ -e go ]; do sleep 0.02; done")
	p.shows("goal checking", "Checking the goal: until")
	p.press("Escape")
	p.shows("goal paused")
	u.write("go", "")
	p.enter("/resume")
	p.shows("goal met", "The goal is met")
	p.enter("/goal it fails --tokens 5 --check false")
	p.shows("goal stopped", "budget of 5 tokens")
	p.enter("/goal clear")
	p.drops("goal stopped")
	p.enter("Go on")
	p.shows("The advisor objects: Mind the gap.", "I have minded it.")
	p.enter("/advisor")
	p.shows("openai/second", "1 block", "o switch off")
	p.act("o")
	p.shows("The advisor is off.")
}

func TestAMemberSetsAndPausesAGoalFromTheCommandLine(t *testing.T) {
	u := newOperator(t, steps(say("Hello."), bash("touch began; sleep 999")))
	u.foreground("--listen", "127.0.0.1:0")
	id := u.out("run", "--detach", "hello")
	u.until("it has answered", func() bool { return strings.Contains(u.out("sessions", "list"), "completed") })
	ann := u.guest()
	ann.out("access", "join", u.out("access", "invite", id, "--role", "operator", "--yes"), "--name", "ann")
	ann.has(&ann.heddle(2, "run", "--session", id, "--goal", "fixed").stderr, "heddle sessions goal set "+id)
	ann.has(&ann.heddle(2, "peer", "inspect", id).stderr, "only its owner")
	ann.heddle(2, "sessions", "goal", "set", id)
	ann.out("sessions", "goal", "set", id, "--goal", "fixed", "--check", "false")
	u.until("the command runs", func() bool { return strings.Contains(u.out("sessions", "list"), "bash") })
	ann.has(&ann.heddle(0, "sessions", "goal", "pause", id).stderr, "goes on", "heddle sessions stop "+id)
	u.has(u.out("sessions", "goal", id), "ann paused it")
}
