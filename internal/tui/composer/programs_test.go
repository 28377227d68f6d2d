package composer_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/tui/composer"
	"github.com/heddle-agent/heddle/internal/tui/edit/edittest"
)

// editing is a program that presses Ctrl+G and ends at the outcome. Only a real one can run the editor.
type editing struct{ *rig }

func (e editing) Init() tea.Cmd  { return e.rig.Update(edittest.Key("ctrl+g")) }
func (e editing) View() tea.View { return tea.View{} }

func (e editing) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	before := e.Value()
	e.run(func() tea.Msg { return msg })
	if e.Value() != before || len(e.problems) > 0 {
		return e, tea.Quit
	}
	return e, nil
}

func TestEditor(t *testing.T) {
	bin := t.TempDir()
	write(t, filepath.Join(bin, "my editor"), []byte(`#!/bin/sh
mode=$(ls -l "$2" | cut -c1-10)
printf '%s\r\n%s %s\r\n' "$(cat "$2")" "$1" "$mode" >"$2"
[ "$1" != --fail ]
`))
	for _, c := range []struct{ visual, editor, want, problem string }{
		{visual: "'my editor' --wait", editor: "false", want: "a\tdraft\n--wait -rw-------"},
		{editor: "'my editor' --fail", want: "a\tdraft", problem: "exit status 1"},
		{want: "a\tdraft", problem: "set VISUAL or EDITOR"},
	} {
		temp := t.TempDir()
		r := newRig(t, composer.Config{Environ: []string{"PATH=/bin:/usr/bin:" + bin, "TMPDIR=" + temp, "VISUAL=" + c.visual, "EDITOR=" + c.editor}})
		r.SetValue("a\tdraft")
		input, keyboard, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_, err = tea.NewProgram(editing{r}, tea.WithInput(input), tea.WithOutput(io.Discard), tea.WithEnvironment([]string{}), tea.WithoutSignalHandler()).Run()
		input.Close()
		keyboard.Close()
		if left, _ := os.ReadDir(temp); err != nil || len(left) > 0 {
			t.Errorf("error %v, files left %v", err, left)
		}
		if r.wantValue(c.want); c.problem != "" {
			r.wantProblem(c.problem)
		}
	}
}
