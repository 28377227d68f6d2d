package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/workspace/internal/git"
)

// Unmerged says what removing the worktree would lose, or "" if nothing.
// Files that git ignores do not count.
func (w Worktree) Unmerged(ctx context.Context, environ []string) (what string, err error) {
	if !exists(filepath.Join(w.Repo, ".git")) {
		return w.orphaned(), nil
	}
	g, err := w.git(environ)
	if err != nil {
		return "", err
	}
	if _, err := g.Run(ctx, w.Repo, "rev-parse", "--git-dir"); err != nil {
		return "", err
	}
	var lost, tips []string
	if tip, err := g.Run(ctx, w.Repo, "rev-parse", "--verify", "--quiet", w.ref()); err == nil {
		tips = append(tips, tip)
	}
	if admin := w.admin(ctx, g); admin != "" {
		// The git directory is named, since a command can rewrite the worktree's ".git".
		if tip, err := g.Run(ctx, w.Repo, "--git-dir="+admin, "rev-parse", "--verify", "--quiet", "HEAD"); err == nil {
			tips = append(tips, tip)
		}
		if lost, err = w.uncommitted(ctx, g, admin); err != nil {
			return "", err
		}
	} else if what := w.orphaned(); what != "" {
		lost = append(lost, what)
	}
	if len(tips) > 0 {
		held := []string{"--not", "--exclude=" + w.Branch, "--branches", "--remotes", "--tags", "--ignore-missing", cmp.Or(w.Base, "HEAD"), "--"}
		count, err := g.Run(ctx, w.Repo, slices.Concat([]string{"rev-list", "--count"}, tips, held)...)
		if err != nil {
			return "", err
		}
		if count != "0" {
			lost = append(lost, counted(count, "commit")+" that no other branch holds")
		}
	}
	return strings.Join(lost, " and "), ctx.Err()
}

// uncommitted describes the files that no commit holds. It does not let git
// enter nested repositories, whose settings a command may have written.
func (w Worktree) uncommitted(ctx context.Context, g git.Program, admin string) (lost []string, err error) {
	if !exists(w.Dir) {
		return nil, nil
	}
	g, where := g.WithoutFilters(ctx, w.Repo), []string{"--git-dir=" + admin, "--work-tree=" + w.Dir}
	status, err := g.Run(ctx, w.Dir, append(where, "status", "--porcelain", "--untracked-files=all", "--ignore-submodules=dirty")...)
	if err != nil {
		return nil, err
	}
	if status != "" {
		lost = append(lost, counted(fmt.Sprint(strings.Count(status, "\n")+1), "uncommitted file"))
	}
	files, err := g.Run(ctx, w.Dir, append(where, "ls-files", "-z", "--stage")...)
	for entry := range strings.SplitSeq(files, "\x00") {
		if _, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000") && holdsFiles(filepath.Join(w.Dir, name)) {
			lost = append(lost, fmt.Sprintf("whatever is only in the submodule %q", name))
		}
	}
	return lost, err
}

// orphaned describes a worktree that git does not know.
func (w Worktree) orphaned() string {
	if holdsFiles(w.Dir) {
		return "files that no repository knows of any more"
	}
	return ""
}

func holdsFiles(dir string) bool {
	entries, err := os.ReadDir(dir)
	return len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist)
}

func counted(count, noun string) string {
	if count != "1" {
		noun += "s"
	}
	return count + " " + noun
}
