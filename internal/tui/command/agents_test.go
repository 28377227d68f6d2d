package command

import (
	"testing"

	"github.com/heddle-agent/heddle/internal/protocol"
)

func TestAgentsAreListedSwitchedToAndStopped(t *testing.T) {
	w := newWorld(t)
	w.has(w.run("/agents").Notice, "no subagents")
	w.send(`agent_spawn {"purpose":"Take a nap","brief":"bash {\"command\":\"sleep 999\"}"}`)
	w.until("the agent works", func() bool { return len(w.state().Agents) == 1 })
	w.has(w.run("/agents").Pick.Items, "Take a nap", "take-a-nap ·", "working")
	w.is(len(w.as(protocol.Observer).run("/agents take-a-nap").Page.Actions), 1)
	page := w.run("/agents take-a-nap")
	w.is(w.press(page, "s").Strand, "take-a-nap")
	w.press(page, "x")
	w.settle()
	w.has(w.run("/agents take-a-nap").Page, "aborted", "stopped by")
}
