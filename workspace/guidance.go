package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/workspace/internal/clip"
)

const maxGuidance = 32 << 10

// ReadGuidance reads instructions that did not come through a workspace, such
// as a user's own, into the same bounded and plain form.
func ReadGuidance(path string, file io.Reader) (Guidance, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxGuidance+1))
	g := Guidance{Path: path, Text: strings.TrimSpace(clip.Clean(clip.Prefix(text, maxGuidance)))}
	if len(text) > maxGuidance {
		g.Text += fmt.Sprintf("\n[cut at %d KiB; the rest is in the file]", maxGuidance>>10)
	}
	return g, err
}

// Guidance implements [Workspace].
func (l *Local) Guidance(context.Context) ([]Guidance, error) {
	top, _ := l.repositoryOf(l.config.Root)
	return l.guidanceIn(descent(top, l.config.Root)), nil
}

// nestedGuidance returns what applies to dir and lies below the root.
func (l *Local) nestedGuidance(dir string) []Guidance {
	if !within(l.config.Root, dir) {
		return nil
	}
	return l.guidanceIn(descent(l.config.Root, dir)[1:])
}

func (l *Local) guidanceIn(dirs []string) (found []Guidance) {
	for _, dir := range dirs {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			path := filepath.Join(dir, name)
			f, err := l.open(path)
			if err != nil {
				continue
			}
			if g, err := ReadGuidance(path, f); err == nil && g.Text != "" {
				found = append(found, g)
			}
			f.Close()
		}
	}
	return found
}

// repositoryOf returns the top of the repository that holds dir, or else dir.
func (l *Local) repositoryOf(dir string) (top string, ok bool) {
	for _, top := range slices.Backward(descent("/", dir)) {
		if path, err := l.sandbox.Resolve(filepath.Join(top, ".git"), sandbox.Read); err == nil {
			if _, err := os.Lstat(path.Host); err == nil {
				return top, true
			}
		}
	}
	return dir, false
}

// descent lists the directories from top down to dir, which is within it.
func descent(top, dir string) []string {
	dirs := []string{dir}
	for len(dir) > len(top) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}

func within(top, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(top, "/")+"/")
}
