package subagents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// A tree is removed before its record says so, and made before that says so too. So after a crash
// the record may name a tree that is gone, which does no harm, but never misses one that has work in it.

func (c child) branch() workspace.Branch { return workspace.Branch{Key: c.Key, From: c.From} }

// withTree calls f with a child's record, while nothing else makes or removes its tree.
func (a *Agents) withTree(name string, f func(child, workspace.Workspace) error) error {
	files, err := a.config.Workspace()
	if err != nil {
		return err
	}
	lock, _ := a.trees.LoadOrStore(name, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	return f(a.get(name), files)
}

// setTree stores which tree a child has, and whether there is work in it.
func (a *Agents) setTree(name string, tree workspace.Tree, unapplied bool) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.children[name]
	if c.Tree == tree.ID && c.Unapplied == unapplied {
		return nil
	}
	c.Removed, c.Tree, c.Worktree, c.Unapplied = cmp.Or(c.Tree, c.Removed), tree.ID, tree.Dir, unapplied
	return a.commit(c)
}

// furnish gives a child that is set to work again a new copy, in the same place, if its last was removed.
func (a *Agents) furnish(ctx context.Context, turn *heddle.Turn) error {
	if !a.get(turn.Strand).Isolated {
		return nil
	}
	return a.withTree(turn.Strand, func(c child, files workspace.Workspace) error {
		tree, err := files.Branch(ctx, c.branch())
		if err != nil {
			return fmt.Errorf("making its worktree: %w", err)
		} else if c.Tree == "" {
			turn.Note("Your working directory is a new copy of your parent's files as they are now. Read a file again before you change it.")
		}
		return a.setTree(c.Name, tree, true)
	})
}

// changes returns a child's patch, and removes its tree if nothing is left in it and nobody needs it.
func (a *Agents) changes(ctx context.Context, name string) (changes record.FileChanges, _ error) {
	err := a.withTree(name, func(c child, files workspace.Workspace) (err error) {
		if c.Tree == "" {
			return nil
		}
		// These come first, since work that ends during the look may have written after it.
		idle, spare := !a.working(c), a.needs(c) == "" && !slices.ContainsFunc(append(a.below(name), c), a.working)
		switch changes, err = files.Patch(ctx, c.Tree); {
		case errors.Is(err, workspace.ErrNoTree), err == nil && empty(changes) && changes.Omitted == nil && spare:
			return a.remove(ctx, c, files)
		case err != nil:
			return err
		}
		return a.setTree(name, workspace.Tree{ID: c.Tree, Dir: c.Worktree}, !idle || !empty(changes) || changes.Stranded)
	})
	return changes, err
}

// working reports whether a child has a run or a job. Either may start the other as it ends.
func (a *Agents) working(c child) bool {
	return a.info(c.Name).Open != "" || len(a.config.Jobs(c.Name)) > 0 || a.info(c.Name).Open != ""
}

// needs names an agent that works in a child's tree, or has a tree that was made from it.
func (a *Agents) needs(c child) string {
	for _, other := range append(a.below(c.Name), c) {
		if a.info(other.Name).Open != "" || other.Tree != "" && other.Name != c.Name {
			return other.Name
		}
	}
	return ""
}

func (a *Agents) remove(ctx context.Context, c child, files workspace.Workspace) error {
	if err := files.Discard(ctx, c.Tree); err != nil {
		return err
	}
	return a.setTree(c.Name, workspace.Tree{}, false)
}

func (a *Agents) discard(ctx context.Context, name string) error {
	return a.withTree(name, func(c child, files workspace.Workspace) error {
		if other := a.needs(c); other != "" {
			return fmt.Errorf("agent %s is %w in that worktree, or in a copy of it; stop it, or discard its changes, first", other, ErrWorking)
		}
		return a.remove(ctx, c, files)
	})
}

// Reclaim takes up the trees into which a rewind has put back what was merged.
func (a *Agents) Reclaim(ctx context.Context) (err error) {
	for _, name := range a.having(func(c child) bool { return c.Isolated }) {
		err = errors.Join(err, a.withTree(name, func(c child, files workspace.Workspace) error {
			tree := workspace.Tree{ID: cmp.Or(c.Tree, c.Removed), Dir: a.info(name).Config.Dir}
			if changes, err := files.Patch(ctx, tree.ID); err != nil || empty(changes) {
				return nil // it has none, or else the rewind has said what is wrong with it
			}
			return a.setTree(name, tree, true)
		}))
	}
	return err
}

// having names some of the children, oldest first.
func (a *Agents) having(keep func(child) bool) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.order), func(name string) bool { return !keep(a.children[name]) })
}

// CheckApplied fails with [ErrUnapplied] if deleting the session would lose an agent's work.
func (a *Agents) CheckApplied(ctx context.Context) error {
	for _, name := range a.having(func(c child) bool { return c.Tree != "" }) {
		if changes, err := a.changes(ctx, name); err != nil {
			return fmt.Errorf("agent %s may have %w (%w); to lose them, add --force", name, ErrUnapplied, err)
		} else if !empty(changes) || changes.Stranded {
			return fmt.Errorf("agent %s has %w, in %s; apply them with /agents, or add --force to lose them", name, ErrUnapplied, a.get(name).Worktree)
		}
	}
	return nil
}
