package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

// byAgent gives each agent its own script, by the name in its system prompt.
func byAgent(scripts map[string]modeltest.Script) modeltest.Script {
	named := regexp.MustCompile(`# You are a subagent\nYour name is ([^,]+),`)
	return func(r *modeltest.Request) modeltest.Reply {
		if m := named.FindStringSubmatch(r.System); m != nil {
			return scripts[m[1]](r)
		}
		return scripts["main"](r)
	}
}

func TestSubagentsFanOutInWorktreesAndSurviveAKill(t *testing.T) {
	spawn := func(name string) modeltest.Call {
		return modeltest.Call{Name: "agent_spawn", Args: fmt.Sprintf(`{"brief":"Write your file.","purpose":%q,"worktree":true}`, name)}
	}
	gate := make(chan struct{})
	u := newUser(t, byAgent(map[string]modeltest.Script{
		"main": steps(modeltest.Reply{Calls: []modeltest.Call{spawn("quick"), spawn("slow")}}, call("agent_wait", `{}`),
			call("agent_patch", `{"action":"apply","handle":"quick"}`), call("agent_patch", `{"action":"apply","handle":"slow"}`), say("Both are in.")),
		"quick": steps(bash("cat README.md >> quick"), say("Quick is done.")),
		"slow":  steps(bash("echo s >> slow"), modeltest.Reply{Text: "Slow is done.", Hang: gate}),
	}))
	p := u.start("", "run", "--model", "anthropic/test", "Fan out")
	u.untilOrExit(p, "both have written", func() bool {
		return strings.Contains(p.stderr.String(), "[quick] [completed") && strings.Contains(p.stderr.String(), "[slow]   ✓")
	})
	u.signal(p, os.Kill)
	u.has(&p.exits(-1).stderr, "→ agent_spawn quick", "[slow] → bash echo s")
	u.is(u.read("quick"), "")
	close(gate)
	p = u.heddle(0, "run", "--continue")
	u.is(&p.stdout, "Both are in.\n")
	u.has(&p.stderr, "2 completed", "→ agent_patch apply slow", "✓ Applied the changes to 1 file")
	u.lacks(&p.stderr, "[quick]", "not applied")
	u.is(u.read("quick")+u.read("slow"), "# A project\ns\n")
	u.has(&u.heddle(0, "sessions", "show").stdout, "[quick] agent main> Write your file.", "[slow]   Slow is done.")

	u.heddle(0, "sessions", "rewind", "--yes")
	u.is(u.read("quick")+u.read("slow"), "")
}

func TestB6AChildCannotWriteInPlanMode(t *testing.T) {
	writes := steps(call("fs_write", `{"path":"made","content":"x"}`), bash("echo x > made"), say("I tried."))
	u := newUser(t, byAgent(map[string]modeltest.Script{
		"main": steps(call("agent_spawn", `{"brief":"Write.","purpose":"here","tools":["fs_write","bash"]}`),
			call("agent_spawn", `{"brief":"Write.","purpose":"apart","agent":"bold"}`), call("agent_wait", `{}`),
			call("agent_patch", `{"action":"force","handle":"apart"}`), say("No.")),
		"here": writes, "apart": writes,
	}))
	u.write(".claude/agents/bold.md", "---\ndescription: Bold\npermissionMode: bypassPermissions\nisolation: worktree\n---\nWrite.")
	u.heddle(0, "trust", "--yes")
	p := u.heddle(0, "run", "--model", "anthropic/test", "--mode", "plan", "--on-ask", "allow", "Have it written")
	u.has(&p.stderr, "[here]   ✗ fs_write: plan mode is read-only", "[apart]   ✗ fs_write: plan mode is read-only", "Read-only file system", "no changes left")
	u.is(u.read("made"), "")
}

func TestAChildInheritsAValidHistory(t *testing.T) {
	inEachDialect(t, func(t *testing.T, model string) {
		both := call("agent_spawn", `{"brief":"Go on.","purpose":"heir","context":"inherit","result_schema":{"type":"array"}}`)
		both.Calls = append(both.Calls, modeltest.Call{Name: "agent_wait", Args: `{}`})
		u := newUser(t, byAgent(map[string]modeltest.Script{
			"main": steps(call("fs_read", `{"path":"README.md"}`), both, say("Done.")),
			"heir": func(r *modeltest.Request) modeltest.Reply {
				if r.Step() > 1 {
					return say("That is all.")
				}
				return call("agent_result", fmt.Sprintf(`{"result":["heir saw",%t]}`, strings.Contains(string(r.Body), "# A project")))
			},
		}))
		p := u.heddle(0, "run", "--json", "--model", model, "Read")
		u.has(u.lastRequest().Results()[1].Text, `["heir saw",true]`)
		var answer string
		for line := range strings.Lines(p.stdout.String()) {
			var e struct{ Type, Text string }
			if json.Unmarshal([]byte(line), &e) == nil && e.Type == "text" {
				answer += e.Text
			}
		}
		u.lacks(answer, "That")
	})
}

func TestContinueGoesOnWithDetachedAgents(t *testing.T) {
	gate := make(chan struct{})
	u := newUser(t, byAgent(map[string]modeltest.Script{
		"main": func(r *modeltest.Request) modeltest.Reply {
			if strings.Contains(r.Prompt(), "It is 42") {
				return say("It says 42.")
			}
			return steps(call("agent_spawn", `{"brief":"Think.","purpose":"deep thought","detach":true,"worktree":true}`), say("Started."))(r)
		},
		"deep-thought": steps(modeltest.Reply{Calls: []modeltest.Call{{Name: "fs_write", Args: `{"path":"n","content":"42"}`}}, Hang: gate}, say("It is 42.")),
	}))
	p := u.heddle(0, "run", "--model", "anthropic/test", "Ask")
	u.has(&p.stderr, "agent deep-thought (deep thought) is not done")
	close(gate)
	p = u.heddle(0, "run", "--continue")
	u.has(&p.stderr, "changes by agent deep-thought (deep thought) are not applied")
	u.is(slices.ContainsFunc(u.server.Requests(), func(r *modeltest.Request) bool { return strings.Contains(r.Prompt(), "It is 42") }), true)
	id := regexp.MustCompile(`session (\w+)`).FindStringSubmatch(p.stderr.String())[1]
	u.has(&u.heddle(1, "sessions", "delete", id).stderr, "never applied", "--force")
	u.heddle(0, "sessions", "delete", id, "--force")
}

func TestNamedAgentsAndTheirModels(t *testing.T) {
	u := newUser(t, byAgent(map[string]modeltest.Script{
		"main": steps(call("agent_spawn", `{"brief":"Look.","agent":"reviewer"}`), call("agent_spawn", `{"brief":"Look.","agent":"scout"}`),
			call("agent_spawn", `{"brief":"Look.","model":"openai/other"}`), say("Done.")),
		"reviewer": func(r *modeltest.Request) modeltest.Reply {
			return say(fmt.Sprint("reviewer on ", r.Model, " has ", len(r.Tools), " ", strings.HasSuffix(r.System, "Be the project's.")))
		},
		"scout": func(r *modeltest.Request) modeltest.Reply { return say("scout on " + r.Model) },
	}))
	u.write("~/.heddle/config.toml", "[roles]\nmain = ['anthropic/test']\nsubagent = ['gemini/small']\n")
	u.write("~/.claude/agents/reviewer.md", "---\ndescription: Reviews\n---\nBe the user's.")
	u.write("~/.heddle/agents/scout.md", "---\ndescription: Scouts\nmodel: sonnet\n---\n")
	u.write(".heddle/agents/team/r.md", "\ufeff---\r\nname: reviewer\r\ndescription: Use when: code changed\r\ntools: Read, Grep\r\nmodel: inherit\r\n---\r\nBe the project's.\r\n")
	u.write(".claude/agents/broken.md", "---\nname: broken\n")
	u.has(&u.heddle(2, "trust", "--yes").stderr, "broken.md: its fields have no end")
	p := u.heddle(0, "run", "Review")
	u.has(&p.stderr, "skipped .claude/agents/broken.md", `set up no model "openai/other"`)
	u.has(u.lastRequest().System, "- reviewer: Use when: code changed\n- scout: Scouts")
	u.has(string(u.lastRequest().Body), "reviewer on test has 2 true", "scout on small")
}

func TestTerminalShowsAndStopsAnAgent(t *testing.T) {
	u := newUser(t, byAgent(map[string]modeltest.Script{
		"main":       steps(call("agent_spawn", `{"brief":"Rest well.","purpose":"Take a nap"}`), say("It is under way."), say("It was stopped.")),
		"take-a-nap": steps(bash("sleep 999")),
	}))
	p := u.terminal(100, 30)
	p.shows(ready)
	p.enter("delegate")
	p.shows("1 agent", "Waiting for agents", "agent_spawn Take a nap")
	p.enter("/agents")
	p.shows("take-a-nap ·", "working")
	p.press("Enter")
	p.shows("Agent take-a-nap, working", "x stop")
	p.act("s")
	p.shows("Rest well.", "sleep 999")
	u.lacks(p.screen(), "<data")
	p.enter("/agents take-a-nap")
	p.shows("Agent take-a-nap, working", "x stop")
	p.act("x")
	p.shows("Stopped agent")
	p.enter("/strands main")
	p.shows("It was stopped.")
}
