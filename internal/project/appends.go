package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/workspace"
)

// Appends returns the files that a command line adds to with >> or tee -a, as far as its text tells.
func Appends(p workspace.Process) []string { return atHome(readLine(p, p.Dir).appended, p) }

// Runs returns the files that it runs.
func Runs(p workspace.Process) []string { return atHome(programs(p, p.Dir), p) }

// atHome gives ~ the value of the process's HOME, and drops what is still not known.
func atHome(paths []string, p workspace.Process) []string {
	for i, path := range paths {
		if rest, found := strings.CutPrefix(path, "~/"); found {
			paths[i] = filepath.Join(config.Env(p.Env).Get("HOME"), rest)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, unknown) || !filepath.IsAbs(path) })
}
