package coding_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/coding"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
	"github.com/heddle-agent/heddle/workspace/workspacetest"
)

type memory map[string]string

func (m memory) Get(key string) (string, error) { return m[key], nil }
func (m memory) Set(key, value string)          { m[key] = value }

func toolsOf(t testing.TB, w workspace.Workspace) map[string]tool.Tool {
	feature, err := coding.New(coding.Config{Workspace: w})
	if err != nil {
		t.Fatal(err)
	}
	tools := map[string]tool.Tool{}
	for _, tool := range feature.Tools {
		tools[tool.Name] = tool
	}
	return tools
}

func TestBashSaysHowACommandEnded(t *testing.T) {
	a := newAgent(t, coding.Config{})
	a.NeedJail()
	a.equal(a.ok("bash", args{"command": "echo hello", "timeout_ms": 1 << 62}), "hello")
	a.equal(a.ok("bash", args{"command": "true"}), "(no output)")
	a.fails("bash", args{"command": "echo no >&2; exit 3"}, "no\n[exit code 3]")
	a.fails("bash", args{"command": "sleep 999", "timeout_ms": 20}, "[timed out after 20ms")
	a.fails("bash", args{"command": "kill -KILL $$"}, "[ended by signal")
}

// unjailable is a workspace on a machine where no jail can be built.
type unjailable struct{ workspace.Workspace }

func (unjailable) Run(context.Context, workspace.Command, workspace.Streams) (workspace.Output, error) {
	return workspace.Output{}, fmt.Errorf("%w: the remedy", workspace.ErrUnavailable)
}

func TestB4BashPassesOnWhyThereIsNoJail(t *testing.T) {
	a := newAgent(t, coding.Config{})
	a.config.Workspace = unjailable{a.Workspace}
	a.restart()
	a.fails("bash", args{"command": "true"}, "bash: the sandbox is unavailable: the remedy")
}

func TestTodoIsDurable(t *testing.T) {
	a := newAgent(t, coding.Config{})
	const list = "[x] read\n[>] fix it\n[ ] test"
	a.equal(a.ok("todo", args{"items": []coding.Todo{{Text: "read", Status: coding.Completed}, {Text: "fix\nit", Status: coding.InProgress}, {Text: "test", Status: coding.Pending}}}), list)
	a.fails("todo", args{"items": []coding.Todo{{Text: "read", Status: "maybe"}}}, `item 1 has the status "maybe"`)
	a.restart()
	a.equal(a.ok("todo", args{}), list)
	a.equal(a.ok("todo", args{"items": []coding.Todo{}}), "The list is empty.")
}

func TestDetailsAndProgress(t *testing.T) {
	p := workspacetest.NewProject(t, workspacetest.OpenLocal)
	p.NeedJail()
	tools, live := toolsOf(t, p), ""
	for _, c := range [][3]string{
		{"bash", `{"command":"echo hi; exit 2"}`, `{"exit_code":2}`},
		{"fs_write", `{"path":"f","content":"a\n"}`, `{"path":"f","created":true,"diff":"--- a/f\n+++ b/f\n@@ -0,0 +1 @@\n+a\n"}`},
		{"todo", `{"items":[{"text":"a","status":"pending"}]}`, `{"items":[{"text":"a","status":"pending"}]}`},
	} {
		result, err := tools[c[0]].Run(t.Context(), tool.Call{Args: []byte(c[1]), State: memory{}, Progress: func(text string) { live += text }})
		if err != nil || string(result.Details) != c[2] {
			t.Errorf("%s: %s, %v", c[0], result.Details, err)
		}
	}
	if live != "hi\n" {
		t.Errorf("progress was %q", live)
	}
}

func TestClaimsAndReplay(t *testing.T) {
	p := workspacetest.NewProject(t, workspacetest.OpenLocal)
	tools := toolsOf(t, p)
	for name, want := range map[string]tool.Claim{
		"bash": {Resource: tool.Everything, Write: true}, "grep": {Resource: tool.Everything}, "glob": {Resource: tool.Everything},
		"fs_read": {Resource: "file/f"}, "fs_write": {Resource: "file/f", Write: true}, "fs_edit": {Resource: "file/f", Write: true},
	} {
		if got := tools[name].Claim([]byte(`{"path":"a/../f"}`)); got != want || tools[name].ReplaySafe == want.Write {
			t.Errorf("%s claims %+v, and ReplaySafe is %v", name, got, tools[name].ReplaySafe)
		}
	}
}

// ledger is a workspace that outlives its caller, as a remote one does.
type ledger struct {
	workspace.Workspace
	outcomes map[string]workspace.Outcome
}

func (l ledger) Recover(ctx context.Context, key string) (workspace.Outcome, error) {
	if outcome, ok := l.outcomes[key]; ok {
		return outcome, nil
	}
	return l.Workspace.Recover(ctx, key)
}

func TestRecoveryGivesTheResultThatWasLost(t *testing.T) {
	p := workspacetest.NewProject(t, workspacetest.OpenLocal)
	change, err := p.Write(t.Context(), workspace.Write{Path: "f", Content: "a"})
	p.Must(err)
	tools, state := toolsOf(t, ledger{p, map[string]workspace.Outcome{
		"bash":     {Fate: tool.Finished, Output: &workspace.Output{Text: "out", Code: 1}},
		"fs_write": {Fate: tool.Finished, Change: &change},
		"fs_edit":  {Fate: tool.Finished, Error: "refused"},
	}}), memory{}

	for name, want := range map[string]string{"bash": "out\n[exit code 1]", "fs_write": "Created f.", "fs_edit": "fs_edit: refused"} {
		call := tool.Call{Name: name, Key: name, Args: []byte("{}"), State: state}
		if fate, result := tools[name].Recover(t.Context(), call); fate != tool.Finished || result.Parts[0].Text != want {
			t.Errorf("%s: %v, %+v", name, fate, result)
		}
		call.Key = "local"
		if fate, _ := tools[name].Recover(t.Context(), call); fate != tool.Unknown {
			t.Errorf("%s: %v", name, fate)
		}
	}
	if result, _ := tools["fs_write"].Run(t.Context(), tool.Call{Args: []byte(`{"path":"f","content":"b"}`), State: state}); result.IsError {
		t.Errorf("the recovered write was forgotten: %+v", result)
	}
}

func TestPrefixIsSmallAndToolsCanBeDisabled(t *testing.T) {
	a := newAgent(t, coding.Config{})
	a.run()
	definitions, err := json.Marshal(a.last.Tools)
	if size := len(a.last.System) + len(definitions); err != nil || size > 8000 {
		t.Errorf("the prefix has %d bytes, %v", size, err)
	}

	a.config.Disable = []string{"bash"}
	feature, err := coding.New(a.config)
	var names []string
	for _, tool := range feature.Tools {
		names = append(names, tool.Name)
	}
	if err != nil || !slices.Equal(names, coding.ToolNames()[1:]) {
		t.Errorf("%v, %v", names, err)
	}
	a.config.Disable = []string{"shell"}
	if _, err := coding.New(a.config); err == nil || !strings.Contains(err.Error(), "bash, fs_read") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkStart(b *testing.B) {
	p := workspacetest.NewProject(b, workspacetest.OpenLocal)
	p.Put(".git/HEAD", "", "AGENTS.md", strings.Repeat("A rule.\n", 500))
	feature, err := coding.New(coding.Config{Workspace: p})
	p.Must(err)
	b.Run("New", func(b *testing.B) {
		for b.Loop() {
			toolsOf(b, p)
		}
	})
	b.Run("Instructions", func(b *testing.B) {
		for b.Loop() {
			_, err := feature.Instructions(b.Context(), &heddle.Turn{State: memory{}})
			p.Must(err)
		}
	})
}
