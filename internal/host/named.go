package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/workspace"
)

// spelled writes out the home directory in shell commands, and drops their quotes.
func (s *Setup) spelled(commands string) string {
	home := s.Env.Get("HOME")
	return strings.NewReplacer(`"`, "", `'`, "", "${HOME}", home, "$HOME", home, "~/", home+"/").Replace(commands)
}

// inClaude returns what the user's own commands name in ~/.claude, which is hidden: each file or directory at its top.
func (s *Setup) inClaude(commands string) (reads, links []string) {
	if commands = s.spelled(commands); !strings.Contains(commands, "/.claude/") {
		return nil, nil
	}
	for _, path := range regexp.MustCompile(regexp.QuoteMeta(filepath.Join(s.Env.Get("HOME"), ".claude"))+`/\w[\w.+@-]*`).FindAllString(commands, -1) {
		switch info, err := os.Lstat(path); {
		case err != nil || filepath.Base(path) == "projects" || slices.Contains(reads, path): // that has every conversation
		case info.Mode().Type() == fs.ModeSymlink:
			links = append(links, path)
		default:
			reads = append(reads, path)
		}
	}
	return reads, links
}

// mounting adds those of the paths that exist, read-only.
func mounting(mounts []workspace.Mount, paths []string) []workspace.Mount {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil && !slices.Contains(mounts, workspace.Mount{Path: path}) {
			mounts = append(mounts, workspace.Mount{Path: path})
		}
	}
	return mounts
}
