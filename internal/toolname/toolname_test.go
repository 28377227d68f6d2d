package toolname

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	tools := strings.Fields("bash job fs_read fs_edit grep mcp__git__Log mcp__github__find")
	for name, want := range map[string]string{
		"Bash": "bash job", " MultiEdit": "fs_edit", "Grep": "grep", "fs_read": "fs_read", "WebFetch": "", "": "",
		"mcp__git": "mcp__git__Log", "mcp__git__log": "mcp__git__Log", "mcp__github__*": "mcp__github__find", "*": strings.Join(tools, " "),
	} {
		if got := strings.Join(Match(name, tools), " "); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
