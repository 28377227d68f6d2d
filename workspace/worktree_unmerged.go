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
	lost, err := w.losses(ctx, environ)
	return lost.what(), err
}

// loss is work that only the worktree holds, and how to keep it.
type loss struct{ what, remedy string }

type losses []loss

func (l losses) what() string   { return l.join(func(l loss) string { return l.what }) }
func (l losses) remedy() string { return l.join(func(l loss) string { return l.remedy }) }

func (l losses) join(part func(loss) string) string {
	var parts []string
	for _, each := range l {
		parts = append(parts, part(each))
	}
	return strings.Join(slices.Compact(parts), " and ")
}

func (w Worktree) losses(ctx context.Context, environ []string) (lost losses, err error) {
	if !exists(filepath.Join(w.Repo, ".git")) {
		return w.orphaned(), nil
	}
	g, err := w.git(environ)
	if err != nil {
		return nil, err
	}
	if _, err := g.Run(ctx, w.Repo, "rev-parse", "--git-dir"); err != nil {
		return nil, err
	}
	type head struct{ commit, remedy string }
	var tips []head
	if tip, err := g.Run(ctx, w.Repo, "rev-parse", "--verify", "--quiet", w.ref()); err == nil {
		tips = append(tips, head{tip, "merge the branch " + w.Branch})
	}
	if admin := w.admin(ctx, g); admin != "" {
		// The git directory is named, since a command can rewrite the worktree's ".git".
		if tip, err := g.Run(ctx, w.Repo, "--git-dir="+admin, "rev-parse", "--verify", "--quiet", "HEAD"); err == nil {
			tips = append(tips, head{tip, fmt.Sprintf("keep its detached HEAD with `git branch NAME %.12s`", tip)})
		}
		if lost, err = w.uncommitted(ctx, g, admin); err != nil {
			return nil, err
		}
	} else {
		lost = w.orphaned()
	}
	held := []string{"--not", "--exclude=" + w.Branch, "--branches", "--remotes", "--tags", "--ignore-missing", cmp.Or(w.Base, "HEAD")}
	for _, tip := range tips {
		count, err := g.Run(ctx, w.Repo, slices.Concat([]string{"rev-list", "--count", tip.commit}, held, []string{"--"})...)
		if err != nil {
			return nil, err
		}
		if held = append(held, tip.commit); count != "0" {
			lost = append(lost, loss{counted(count, "commit") + " that no other branch holds", tip.remedy})
		}
	}
	return lost, ctx.Err()
}

// uncommitted describes the files that no commit holds. It does not let git
// enter nested repositories, whose settings a command may have written.
func (w Worktree) uncommitted(ctx context.Context, g git.Program, admin string) (lost losses, err error) {
	if !exists(w.Dir) {
		return nil, nil
	}
	g, where := g.WithoutFilters(ctx, w.Repo), []string{"--git-dir=" + admin, "--work-tree=" + w.Dir}
	status, err := g.Run(ctx, w.Dir, append(where, "status", "--porcelain", "--untracked-files=all", "--ignore-submodules=dirty")...)
	if err != nil {
		return nil, err
	}
	if status != "" {
		lost = append(lost, loss{counted(fmt.Sprint(strings.Count(status, "\n")+1), "uncommitted file"), "commit the files or copy them out"})
	}
	files, err := g.Run(ctx, w.Dir, append(where, "ls-files", "-z", "--stage")...)
	for entry := range strings.SplitSeq(files, "\x00") {
		if _, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000") && holdsFiles(filepath.Join(w.Dir, name)) {
			lost = append(lost, loss{fmt.Sprintf("whatever is only in the submodule %q", name), "push the submodule's work and empty it"})
		}
	}
	return lost, err
}

// orphaned describes a worktree that git does not know.
func (w Worktree) orphaned() losses {
	if holdsFiles(w.Dir) {
		return losses{{"files that no repository knows of any more", "move the files out"}}
	}
	return nil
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
