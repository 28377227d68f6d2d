package gitignore

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox/gitconfig"
)

// MaxFile is how much of an ignore file or of git's configuration is read.
const MaxFile = 4 << 20

const maxConfigFiles = 50 // includes can form a cycle

// Git finds the rules that git keeps outside the tree, without running git.
type Git struct {
	Getenv func(name string) string
	// ReadFile returns "" for what is not a readable file.
	ReadFile func(path string) string
}

// Rules returns the user's and the repository's own excludes, given its top.
func (g Git) Rules(top string) Rules {
	gitDir := path.Join(top, ".git")
	if linked, ok := strings.CutPrefix(g.ReadFile(gitDir), "gitdir:"); ok {
		gitDir = g.abs(top, strings.TrimSpace(linked))
	}
	common := g.abs(gitDir, strings.TrimSpace(g.ReadFile(path.Join(gitDir, "commondir"))))
	user := path.Join(cmp.Or(g.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git")

	files := []string{user + "/config", "~/.gitconfig"}
	if global := g.Getenv("GIT_CONFIG_GLOBAL"); global != "" {
		files = []string{global}
	}
	s := settings{Git: g, gitDir: gitDir, excludesFile: user + "/ignore"}
	for _, file := range slices.Concat([]string{"/etc/gitconfig"}, files, []string{common + "/config", gitDir + "/config.worktree"}) {
		s.load(g.abs(top, file))
	}
	return Rules{IgnoreCase: s.ignoreCase}.
		With(top, g.ReadFile(g.abs(top, s.excludesFile))).
		With(top, g.ReadFile(common+"/info/exclude"))
}

func (g Git) abs(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return path.Join("/", g.Getenv("HOME"), rest)
	}
	if path.IsAbs(name) {
		return name
	}
	return path.Join(dir, name)
}

// settings is the part of one repository's configuration that bears on ignoring.
type settings struct {
	Git
	gitDir string
	loaded int

	excludesFile string
	ignoreCase   bool
}

func (s *settings) load(file string) {
	if s.loaded++; s.loaded > maxConfigFiles {
		return
	}
	entries, _ := gitconfig.Parse(s.ReadFile(file)) // a search should not fail because git would
	for _, e := range entries {
		switch name := e.Name(); {
		case name == "core.excludesfile":
			s.excludesFile = e.Value
		case name == "core.ignorecase":
			s.ignoreCase = e.Bare || !slices.Contains([]string{"", "false", "no", "off", "0"}, lower(e.Value))
		case name == "include.path", name == "includeif.path" && s.holds(e.Subsection, path.Dir(file)):
			s.load(s.abs(path.Dir(file), e.Value))
		}
	}
}

// holds evaluates the "gitdir" condition of an include in a file in dir.
func (s *settings) holds(condition, dir string) bool {
	kind, text, _ := strings.Cut(condition, ":")
	if kind != "gitdir" && kind != "gitdir/i" {
		return false
	}
	if strings.HasSuffix(text, "/") {
		text += "**"
	}
	if !path.IsAbs(text) && !strings.HasPrefix(text, "~/") && !strings.HasPrefix(text, "./") {
		text = "/**/" + text
	}
	return Rules{IgnoreCase: kind == "gitdir/i"}.With("/", s.abs(dir, text)).Ignores(s.gitDir, true)
}
