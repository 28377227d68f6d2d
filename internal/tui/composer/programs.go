package composer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/picture"
)

const clipboardTimeout = 5 * time.Second

// edited is the draft as the editor left it.
type edited string

func (m *Model) openEditor() tea.Cmd {
	editor := cmp.Or(m.getenv("VISUAL"), m.getenv("EDITOR"))
	if editor == "" {
		return problem(errors.New("no editor is set; set VISUAL or EDITOR, as in EDITOR=nano, and start Heddle again"))
	}
	// A directory keeps the editor's swap and backup files private too.
	dir, err := os.MkdirTemp(m.getenv("TMPDIR"), "heddle-")
	path := filepath.Join(dir, "message.md")
	finish := func(err error) tea.Msg {
		defer os.RemoveAll(dir)
		var text []byte
		if err == nil {
			text, err = os.ReadFile(path)
		}
		if err != nil {
			return Problem{fmt.Errorf("cannot edit the draft with %s: %w; it is unchanged", editor, err)}
		}
		return edited(strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(string(text), "\ufeff"), "\n"), "\r"))
	}
	if err == nil {
		err = os.WriteFile(path, []byte(m.Value()+"\n"), 0o600)
	}
	if err != nil {
		return func() tea.Msg { return finish(err) }
	}
	// The variable is a shell command, as it is for git.
	return tea.ExecProcess(m.program(context.Background(), "/bin/sh", "-c", editor+` "$@"`, "sh", path), finish)
}

// clipboard is the image on the clipboard, yet to be read.
func (m *Model) clipboard() *attachment {
	return pending("clipboard", func() (picture.Picture, error) {
		ctx, cancel := context.WithTimeout(context.Background(), clipboardTimeout)
		defer cancel()
		failure := errors.New("cannot read images from the clipboard; install wl-paste, xclip or pngpaste, or paste the file's path")
		for _, reader := range [][]string{
			{"wl-paste", "--no-newline", "--type", "image/png"},
			{"xclip", "-selection", "clipboard", "-target", "image/png", "-out"},
			{"pngpaste", "-"},
		} {
			path := m.lookPath(reader[0])
			if path == "" {
				continue
			}
			if data, err := m.program(ctx, path, reader[1:]...).Output(); err == nil && picture.Is(data) {
				return picture.Fit(bytes.NewReader(data))
			}
			failure = fmt.Errorf("%s found no image on the clipboard; for text, use the terminal's own paste key", reader[0])
		}
		return picture.Picture{}, failure
	})
}

func (m *Model) program(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append([]string{}, m.config.Environ...) // nil would mean this process's own
	cmd.Dir, cmd.WaitDelay = m.config.Dir, time.Second
	return cmd
}

// lookPath searches the configured PATH. A relative entry would run a project's own files, so it is skipped.
func (m *Model) lookPath(name string) string {
	for _, dir := range filepath.SplitList(m.getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}

func (m *Model) getenv(name string) string {
	for _, entry := range slices.Backward(m.config.Environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
