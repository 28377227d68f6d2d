package gitignore

import (
	"cmp"
	"path"
	"strings"
)

// MaxFile is how much of an ignore file or of git's configuration is read.
const MaxFile = 4 << 20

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
	userDir := path.Join(cmp.Or(g.Getenv("XDG_CONFIG_HOME"), g.abs("/", "~/.config")), "git")
	return Rules{}.With(top, g.ReadFile(path.Join(userDir, "ignore"))).With(top, g.ReadFile(path.Join(common, "info", "exclude")))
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
