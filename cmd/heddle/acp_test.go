package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/internal/launch"
	"github.com/heddle-agent/heddle/internal/modeltest"
)

// inEditor plays a scenario of testdata/node/editor.js, which drives `heddle acp` with the protocol's official client.
func (u *user) inEditor(scenario string) {
	u.t.Helper()
	dir, _ := filepath.Abs("testdata/node")
	node, err := exec.LookPath("node")
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, "node_modules/@agentclientprotocol/sdk"))
	}
	if err != nil {
		missing := u.t.Skipf
		if os.Getenv("HEDDLE_TEST_PROGRAMS") != "" {
			missing = u.t.Fatalf
		}
		missing("this needs node and @agentclientprotocol/sdk, from `npm ci` in cmd/heddle/testdata/node: %v", err)
	}
	u.t.Cleanup(func() { _ = launch.Stop(context.Background(), u.path("~/.heddle")) }) // it may never have started
	ctx, cancel := context.WithTimeout(u.t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, node, filepath.Join(dir, "editor.js"), scenario, binary, "--model", "anthropic/claude-sonnet-4-5")
	cmd.Dir, cmd.Env, cmd.WaitDelay = u.project, u.env, time.Minute
	if out, err := cmd.CombinedOutput(); err != nil || !strings.HasSuffix(string(out), "passed\n") {
		u.t.Fatalf("%v\n%s", err, out)
	}
}

func endless() modeltest.Reply {
	return modeltest.Reply{Text: strings.Repeat("word ", 40), Hang: make(chan struct{})}
}

func TestACPDay(t *testing.T) {
	newUser(t, steps(
		call("todo", `{"items":[{"text":"Rename it","status":"in_progress"}]}`),
		call("ask", `{"question":"Which?","choices":["red","blue"]}`),
		call("fs_edit", `{"path":"README.md","edits":[{"old":"# A project","new":"# Ours"}]}`),
		bash("cat README.md"), say("Renamed."), endless(),
	)).inEditor("day")
}

func TestACPOutlivesItsDaemon(t *testing.T) {
	for _, scenario := range []string{"killed", "stopped", "empty"} {
		t.Run(scenario, func(t *testing.T) {
			var asked atomic.Bool
			newUser(t, func(*modeltest.Request) modeltest.Reply {
				if asked.Swap(true) {
					return say("All over again.")
				}
				return endless()
			}).inEditor(scenario)
		})
	}
}
