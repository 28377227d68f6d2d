package definition

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/workspace"
)

func TestABadFileIsNamedAndTheRestWork(t *testing.T) {
	var files []workspace.Document
	for name, text := range map[string]string{
		"README.md":     "About these.",
		"Code Scout.MD": "\ufeff---\r\ndescription: Looks:\\n around\r\ntools: Read, Bash(git:*)\r\npermissionMode: Plan\r\nmaxTurns: 5\r\n---\r\nLook.\r\n",
		"plain.md":      "Be good.",
		"mute.md":       "---\nname: mute\n---",
		"slash.md":      "---\nname: a/b\ndescription: x\n---",
		"turns.md":      "---\ndescription: x\nmaxTurns: many\n---",
	} {
		g, err := workspace.ReadGuidance(name, strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, workspace.Document{Guidance: g})
	}
	slices.SortFunc(files, func(a, b workspace.Document) int { return strings.Compare(a.Path, b.Path) })
	agents, problems := Read(files)
	if got, want := fmt.Sprint(agents), "[{code-scout Looks: around Look.  [Read] [Write Edit Bash agent_patch] 5 false }]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wanted := []string{`Scout.MD: left out "Bash(git:*)"`, "mute.md: it has no description", "plain.md: it does not start", `slash.md: "a/b" is not`, `turns.md: maxTurns is "many"`}
	for i, want := range wanted {
		if len(problems) != len(wanted) || !strings.Contains(problems[i], want) {
			t.Fatalf("want %s in %q", want, problems)
		}
	}
}
