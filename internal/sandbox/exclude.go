package sandbox

import (
	"io"
	"maps"
	"slices"
	"strings"
)

// excludes returns stand-ins for git's info/exclude files that also list what is
// hidden, since "git add -A" gives up at an untracked file that it cannot read.
func (g *guard) excludes(r *rules) map[string]string {
	if g.Disabled {
		return nil
	}
	// A mask cannot be lifted, so a list that is no longer needed is renewed empty.
	for name := range g.excluded {
		g.excluded[name] = ""
	}
	for _, tree := range slices.Sorted(maps.Keys(r.workTrees)) {
		for _, path := range r.concealedIn(tree) {
			if exists(tree + "/" + path) {
				g.excluded[excludeFile(r.workTrees[tree])] += ignorePattern(path) + "\n"
			}
		}
	}
	standIns := map[string]string{}
	for name, hidden := range g.excluded {
		if r.onHost(name) != writable || !stampOf(name).isRegular() {
			continue
		}
		// Through no symlink, or a command could have any file copied for it.
		f, err := Path{name, name}.Open()
		if err != nil {
			continue
		}
		if text, err := io.ReadAll(io.LimitReader(f, maxSmall)); err == nil {
			standIns[name] = string(text) + "\n# Hidden by the sandbox\n" + hidden
		}
		f.Close()
	}
	return standIns
}

func excludeFile(gitDir string) string { return commonDirOf(gitDir) + "/info/exclude" }

// ignorePattern matches one path from the top of a work tree. A line break cannot be escaped.
func ignorePattern(path string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?").Replace(path)
}
