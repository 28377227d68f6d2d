package main

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/internal/protocol"
)

const everyFeature = `
[roles]
summarize = ["anthropic/small"]
advisor = ["anthropic/advisor"]
[peers]
default = "project"
[schedules]
model = "wake"
[[rule]]
name = "migrations"
triggers = ["migration", "ALTER TABLE"]
text = "Every migration needs a down step."
`

// BenchmarkStepWithEveryFeature times steps in a daemon, from one of main's requests to the next. Sessions
// take turns: a bare one, and one with a goal, an advisor, a subagent at work, a peer, a schedule, a rule, memory and labels.
func BenchmarkStepWithEveryFeature(tb *testing.B) {
	const commands, rounds = 100, 9
	replies := append(slices.Repeat([]modeltest.Reply{bash("echo hello")}, commands), say("Done."))
	setUp := modeltest.Reply{Calls: slices.Concat(
		call("remember", `{"text":"Indent with tabs"}`).Calls, call("agent_spawn", `{"brief":"Think.","purpose":"helper","detach":true}`).Calls,
		call("schedule", `{"action":"add","text":"Look again.","every":"1h","until":"9h"}`).Calls, call("peer_list", `{}`).Calls)}
	finish := make(chan struct{}, 1) // the goal waits for the subagent
	var mu sync.Mutex
	var last time.Time
	took := map[string][]time.Duration{}
	b := newBench(tb, byAgent(map[string]modeltest.Script{
		"helper": steps(modeltest.Reply{Text: "Thought.", Hang: finish}),
		"main": func(r *modeltest.Request) modeltest.Reply {
			switch {
			case r.Step() == 0 && strings.Contains(r.System, "You are the reviewer"):
				return call("verdict", `{"met":true,"reason":"So it is."}`)
			case r.Step() == 0 && r.Model == "advisor":
				return call("advise", `{"verdict":"quiet"}`)
			case r.Model != "bare" && r.Model != "all":
				return say("Nothing to add.")
			case r.Step() == 0 && r.Model == "all":
				return setUp
			case r.Step() == commands && r.Model == "all":
				finish <- struct{}{}
			}
			mu.Lock()
			defer mu.Unlock()
			if r.Step() > 2 && r.Step() <= commands {
				took[r.Model] = append(took[r.Model], time.Since(last))
			}
			last = time.Now()
			return replies[min(r.Step(), commands)]
		},
	}))
	b.foreground()
	c := b.dial()
	for range rounds {
		for _, name := range []string{"bare", "all"} {
			args, config := []string{"run", "--on-ask", "wait", "--model", "anthropic/" + name, "Go."}, ""
			if name == "all" {
				args, config = append(args, "--goal", "done", "--check", "true"), everyFeature
			}
			b.write("~/.heddle/config.toml", config)
			b.lacks(&b.heddle(0, args...).stderr, "✗")
			latest, err := protocol.SessionList.Call(b.Context(), c, protocol.ListRequest{Limit: 1})
			b.must(err)
			b.heddle(0, "sessions", "stop", latest[0].ID)
		}
	}
	mean := func(name string) (sum float64) {
		for _, d := range took[name] {
			sum += d.Seconds() * 1e3
		}
		return sum / (rounds * (commands - 2))
	}
	if len(took["bare"]) != len(took["all"]) {
		b.Fatalf("%d bare steps, and %d with every feature", len(took["bare"]), len(took["all"]))
	}
	b.report(took["bare"], "bare")
	b.report(took["all"], "all")
	b.ReportMetric(mean("all")/mean("bare"), "x-mean")
}
