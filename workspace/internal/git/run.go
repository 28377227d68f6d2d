// Package git reads a repository's index and objects, and runs git so that it
// starts no program that the repository chose.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ErrNoGit means that no git is on the path.
var ErrNoGit = errors.New("git is not on the PATH; install it")

// Program is a git to run.
type Program struct {
	path    string
	environ []string
}

// Find looks for git on the PATH of environ, passing over any for which planted is true.
func Find(environ []string, planted func(path string) bool) (Program, error) {
	var p Program
	var search string
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if name == "PATH" {
			search = value
		} else if !strings.HasPrefix(name, "GIT_") || name == "GIT_CONFIG_GLOBAL" || name == "GIT_CONFIG_NOSYSTEM" {
			p.environ = append(p.environ, variable) // the others can point it at another repository
		}
	}
	dirs := slices.DeleteFunc(filepath.SplitList(search), func(dir string) bool {
		real, err := filepath.EvalSymlinks(dir)
		return err != nil || !filepath.IsAbs(dir) || planted(real)
	})
	p.environ = append(p.environ, "PATH="+strings.Join(dirs, ":"), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0")
	for _, dir := range dirs {
		real, err := filepath.EvalSymlinks(filepath.Join(dir, "git"))
		if _, notProgram := exec.LookPath(real); err == nil && notProgram == nil && !planted(real) {
			p.path = filepath.Join(dir, "git")
			return p, nil
		}
	}
	return p, ErrNoGit
}

// WithoutFilters turns off the filters of the repository in dir, since one may
// name a script in the work tree. That of LFS does not.
func (p Program) WithoutFilters(ctx context.Context, dir string) Program {
	keys, _ := p.Run(ctx, dir, "config", "--name-only", "--get-regexp", `^filter\..*\.(clean|process|required)$`) // it fails if there are none
	p.environ = slices.Clip(p.environ)
	n := 0
	for key := range strings.Lines(keys) {
		if !strings.HasPrefix(key, "filter.lfs.") {
			p.environ = append(p.environ, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, strings.TrimSuffix(key, "\n")), fmt.Sprintf("GIT_CONFIG_VALUE_%d=", n))
			n++
		}
	}
	p.environ = append(p.environ, fmt.Sprint("GIT_CONFIG_COUNT=", n))
	return p
}

func (p Program) command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.path, append([]string{"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir, cmd.Env = dir, slices.Clip(p.environ)
	return cmd
}

// Run runs git in dir with hooks off, and returns its output less the last line's end.
func (p Program) Run(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := p.command(ctx, dir, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git: %s (%w)", bytes.TrimSpace(exit.Stderr), err)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}
