package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

func TestASubagentsWorktreeComesBackAsAPatch(t *testing.T) {
	parent := steps(
		call("agent_spawn", `{"brief":"Change both files.","purpose":"editor","worktree":true}`),
		bash("sed -i s/5/five/ lines; echo parent >clash"),
		call("agent_wait", `{}`),
		call("agent_patch", `{"action":"apply","handle":"editor"}`),
		say("applied"),
	)
	var u *user
	u = newUser(t, func(r *modeltest.Request) modeltest.Reply {
		if !strings.Contains(r.System, "your own copy") {
			return parent(r)
		}
		return steps(bash("sed -i s/1/one/ lines; echo child >clash; touch "+u.project+"/stray"), say("changed"))(r)
	})
	u.write("lines", "1\n2\n3\n4\n5\n")
	u.heddle(0, "run", "go")
	u.is(u.read("lines"), "one\n2\n3\n4\nfive\n")
	u.is(u.read("clash"), "parent\n")
	u.has(string(u.lastRequest().Body), "CONFLICT create clash")
	u.has(&u.heddle(0, "sessions", "diff").stdout, "+one", "+five")

	found := func(pattern string) []string {
		paths, _ := filepath.Glob(filepath.Join(u.home, pattern)) // the patterns are well formed
		return paths
	}
	u.is(len(found("project/stray")), 0)
	u.is(len(found(".heddle/workspaces/*/sessions/*/trees/*/project/clash")), 1)
	u.heddle(0, "sessions", "delete", "--force", filepath.Base(found(".heddle/workspaces/*/sessions/*")[0]))
	u.is(fmt.Sprint(found(".heddle/workspaces/*/sessions/*"), found(".heddle/trash/*")), "[] []")
}
