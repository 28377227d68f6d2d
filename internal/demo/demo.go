// Package demo is a small broken project, and a scripted model that fixes it.
// The project is in shell, so that the demo needs no toolchain.
package demo

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
)

// Prompt is the task that the model's script answers.
const Prompt = "fix the failing test"

//go:embed project
var project embed.FS

// Create writes the broken project to dir.
func Create(dir string) error {
	files, err := fs.Sub(project, "project")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// step is a turn, and whether the call before it must have failed.
type step struct {
	afterFailure bool
	say          string
	scripted.Turn
}

// after is the step's turn, unless the call before it did not go as the script expects.
func (s step) after(req model.Request) scripted.Turn {
	if last := req.Messages[len(req.Messages)-1]; last.Role == model.Tool && last.IsError != s.afterFailure {
		return scripted.Turn{Err: fmt.Errorf("the demo's script did not expect this from %s: %s", last.ToolName, last.Text())}
	}
	s.Text = s.say
	return s.Turn
}

func fix() []step {
	test := scripted.Call("bash", `{"command": "sh test.sh"}`)
	return []step{
		{false, "I'll run the tests first.", test},
		{true, "One case gets a hyphen for every punctuation mark. Let me find the function.", scripted.Call("grep", `{"pattern": "^slug\\(\\)"}`)},
		{false, "", scripted.Call("fs_read", `{"path": "slug.sh"}`)},
		{false, "The pattern matches one character at a time, where it should match a run of them.", scripted.Call("fs_edit",
			`{"path": "slug.sh", "edits": [{"old": "s/[^a-z0-9]/-/g", "new": "s/[^a-z0-9]\\{1,\\}/-/g"}]}`)},
		{false, "", test},
		{false, "Fixed slug.sh: a run of spaces and punctuation now becomes one hyphen. All three tests pass.", scripted.Turn{}},
	}
}

// Model returns the scripted model. It checks each result, so it claims a fix
// only when the test really failed before its edit and passed after it.
func Model() model.Model {
	steps := fix()
	return scripted.Func(func(_ context.Context, req model.Request) scripted.Turn {
		return steps[min(scripted.Replies(req), len(steps)-1)].after(req)
	})
}
