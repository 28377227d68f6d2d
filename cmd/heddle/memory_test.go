package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

func TestMemoryIsKeptDistilledForgottenAndErased(t *testing.T) {
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		switch first := r.Turns[0].Text; {
		case r.Model == "small" && strings.Contains(first, "okapi"):
			return say("1: The codename is okapi.")
		case r.Model == "small":
			return say("none")
		case r.Step() == 0 && strings.HasPrefix(first, "Keep"):
			return call("remember", `{"text":"Indent with tabs"}`)
		case r.Step() == 0 && strings.Contains(first, "okapi"):
			return call("history_search", `{"query":"okapi"}`)
		}
		return say("Done.")
	})
	run := func(args ...string) string {
		lines := strings.Split(strings.TrimSpace(u.heddle(0, append([]string{"run", "--json", "--model", "anthropic/test"}, args...)...).stdout.String()), "\n")
		return gjson.Get(lines[len(lines)-1], "session").Str
	}
	for mode, why := range map[string]string{"plan": "plan mode is read-only", "ask": "nobody is attached"} {
		run("--mode", mode, "Keep this")
		u.has(u.lastRequest().Results()[0].Text, why, "Nothing was remembered")
	}
	u.is(u.heddle(0, "memory", "list", "--json").stdout.String(), "[]\n")
	u.has(&u.heddle(2, "memory", "distill").stderr, "summarize")

	kept := run("Keep this")
	u.write("~/.heddle/config.toml", "roles.summarize = ['anthropic/small']\n")
	source := run("Call it okapi")
	u.has(u.lastRequest().Turns, `<data from="project memory">`, "Indent with tabs", "session "+kept)
	u.lacks(u.lastRequest().System, "Indent with tabs")
	// With no daemon to hear one, no alarm is left for the first that starts.
	alarms, _ := os.ReadDir(u.path("~/.heddle/alarms"))
	u.is(len(alarms), 0)

	u.has(&u.heddle(0, "memory", "distill").stdout, "The codename is okapi.", "distilled from session "+source+", entry 1")
	u.has(&u.heddle(0, "memory", "distill").stderr, "nothing new")
	u.has(&u.heddle(0, "sessions", "show", source, "--json").stdout, `"attempts":3`)

	id := gjson.Get(u.heddle(0, "memory", "list", "--json").stdout.String(), "0.id").Str
	u.has(&u.heddle(2, "memory", "forget", id, "nope").stderr, "Nothing was forgotten")
	u.has(&u.heddle(0, "memory", "forget", strings.ToUpper(id)).stderr, "forgot 1 item")
	u.lacks(&u.heddle(0, "memory").stdout, "tabs")

	u.write("~/.heddle/trash/crashed/session.db", "okapi")
	u.heddle(0, "sessions", "delete", source)
	err := filepath.WalkDir(u.path("~/.heddle"), func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("okapi")) {
			t.Errorf("%s still has what the session said", path)
		}
		return err
	})
	u.is(err, nil)
}

func TestTerminalShowsMemoryAndLabels(t *testing.T) {
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		switch first := r.Turns[0].Text; {
		case r.Model == "small" && strings.Contains(first, "hmm"):
			return say("Decides to hand it over.")
		case r.Model == "small":
			return say("Title: Flaky test\nNow: Reading the logs")
		case strings.Contains(first, "Look into it"):
			return bash("sleep 600")
		case r.Step() > 0:
			return say("Done.")
		case strings.HasPrefix(first, "Keep"):
			return call("remember", `{"text":"Indent with tabs"}`)
		}
		reply := call("agent_spawn", `{"brief":"Look into it","detach":true}`)
		reply.Reasoning = strings.Repeat("hmm ", 200)
		return reply
	})
	u.write("~/.heddle/config.toml", "[roles]\nmain = ['anthropic/test']\nsummarize = ['anthropic/small']\n")
	u.heddle(0, "run", "Keep this")
	p := u.terminal(100, 30)
	p.shows(ready)
	p.enter("Delegate")
	p.shows("Note from memory  1 item from", "Thought  Decides to hand it over.")
	p.enter("/memory")
	p.shows("Indent with tabs", "remembered in session")
	p.press("Enter")
	p.shows("forget")
	p.act("x")
	p.shows("Forgot 1 item.")
	for _, list := range []string{"/agents", "/strands"} {
		p.enter(list)
		p.shows("Flaky test: Reading the logs")
		p.press("Escape")
		p.drops("Flaky test")
	}
}
