// Package workspacetest checks that an implementation of [workspace.Workspace]
// behaves as the local one does.
package workspacetest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heddle-agent/heddle/workspace"
)

// Opener opens the workspace under test, serving config's directories on this
// machine, and closes it when the test ends.
type Opener func(t testing.TB, config workspace.Config) workspace.Workspace

// Run runs every conformance test, each in a new workspace.
func Run(t *testing.T, open Opener) {
	for _, group := range []map[string]func(*Project){commandTests(), readTests(), changeTests(), searchTests(), policyTests(), rightTests(), streamTests(), processTests(), treeTests(), sourceTests()} {
		for name, test := range group {
			t.Run(name, func(t *testing.T) { test(NewProject(t, open)) })
		}
	}
}

// OpenLocal is the [Opener] of [workspace.Local].
func OpenLocal(t testing.TB, config workspace.Config) workspace.Workspace {
	local, err := workspace.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := local.Close(); err != nil {
			t.Error(err)
		}
	})
	return local
}

// Project is a workspace in a throwaway home. Its file methods stand for a
// person, and go around the workspace.
type Project struct {
	testing.TB
	workspace.Workspace
	Config workspace.Config
	Home   string

	keys atomic.Int64
}

// NewProject opens an empty project, with none of this process's environment.
func NewProject(t testing.TB, open Opener) *Project {
	home, err := filepath.EvalSymlinks(t.TempDir())
	p := &Project{TB: t, Home: home}
	p.Must(err)
	state := filepath.Join(home, ".heddle")
	p.Config = workspace.Config{
		Root: filepath.Join(home, "src", "project"), State: state,
		Private: filepath.Join(state, "private"), Blobs: filepath.Join(state, "blobs"),
		Environ: []string{"HOME=" + home, "PATH=/usr/bin:/bin", "EDITOR=vim", "PAGER=less"},
		Hide:    []string{"*.secret"},
	}
	p.Must(os.MkdirAll(p.Config.Root, 0o755))
	p.Workspace = open(t, p.Config)
	return p
}

// Must ends the test on an error.
func (p *Project) Must(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

// Path returns the absolute form of a name.
func (p *Project) Path(name string) string { return p.Info().Abs(name) }

// Put writes files, given as pairs of name and content.
func (p *Project) Put(pairs ...string) {
	p.Helper()
	for ; len(pairs) > 0; pairs = pairs[2:] {
		p.Must(os.MkdirAll(filepath.Dir(p.Path(pairs[0])), 0o755))
		p.Must(os.WriteFile(p.Path(pairs[0]), []byte(pairs[1]), 0o644))
	}
}

// Link makes a symbolic link.
func (p *Project) Link(name, target string) { p.Must(os.Symlink(target, p.Path(name))) }

// Holds checks a file's bytes.
func (p *Project) Holds(name, want string) {
	p.Helper()
	if got, err := os.ReadFile(p.Path(name)); err != nil || string(got) != want {
		p.Errorf("%s holds %.200q, %v; want %.200q", name, got, err, want)
	}
}

// Lacks checks that a file does not exist.
func (p *Project) Lacks(name string) {
	p.Helper()
	if _, err := os.Lstat(p.Path(name)); !errors.Is(err, fs.ErrNotExist) {
		p.Errorf("%s should not exist: %v", name, err)
	}
}

// NeedJail skips the test on a machine that cannot run commands.
func (p *Project) NeedJail() {
	if _, err := p.Run(p.Context(), workspace.Command{Key: p.key(), Script: "true"}, workspace.Streams{}); errors.Is(err, workspace.ErrUnavailable) {
		p.Skip(err)
	}
}

func (p *Project) key() string { return p.Name() + "/" + strconv.FormatInt(p.keys.Add(1), 10) }

func (p *Project) fails(err error, want string) {
	if p.Helper(); err == nil || !strings.Contains(err.Error(), want) {
		p.Errorf("got the error %v; want one with %q", err, want)
	}
}

func (p *Project) equal(got []string, want ...string) {
	if p.Helper(); strings.Join(got, "\x00") != strings.Join(want, "\x00") {
		p.Errorf("got %.300q\nwant %.300q", got, want)
	}
}
