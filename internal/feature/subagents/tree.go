package subagents

import (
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

func (a *Agents) setTree(name string, tree workspace.Tree) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.children[name]
	if c.Tree == tree.ID {
		return nil
	}
	c.Tree, c.Worktree = tree.ID, tree.Dir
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
		return a.setTree(c.Name, tree)
	})
}

// changes returns a child's patch, and removes its tree if nothing is left in it and nobody needs it.
func (a *Agents) changes(ctx context.Context, name string) (changes record.FileChanges, _ error) {
	err := a.withTree(name, func(c child, files workspace.Workspace) (err error) {
		if c.Tree == "" {
			return nil
		}
		spare := a.needs(c) == "" // first, since a run that ends during the look may have written after it
		if changes, err = files.Patch(ctx, c.Tree); errors.Is(err, workspace.ErrNoTree) || err == nil && empty(changes) && spare {
			return a.remove(ctx, c, files)
		}
		return err
	})
	return changes, err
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
	return a.setTree(c.Name, workspace.Tree{})
}

func (a *Agents) discard(ctx context.Context, name string) error {
	return a.withTree(name, func(c child, files workspace.Workspace) error {
		if other := a.needs(c); other != "" {
			return fmt.Errorf("agent %s still needs that worktree; stop it, or discard its changes, first", other)
		}
		return a.remove(ctx, c, files)
	})
}

// CheckApplied fails with [ErrUnapplied] if deleting the session would lose an agent's work.
func (a *Agents) CheckApplied(ctx context.Context) error {
	a.mu.Lock()
	names := slices.DeleteFunc(slices.Clone(a.order), func(name string) bool { return a.children[name].Tree == "" })
	a.mu.Unlock()
	for _, name := range names {
		if changes, err := a.changes(ctx, name); err != nil {
			return fmt.Errorf("agent %s may have %w (%w); to lose them, add --force", name, ErrUnapplied, err)
		} else if !empty(changes) {
			return fmt.Errorf("agent %s has %w, in %s; have the session apply them, or add --force to lose them", name, ErrUnapplied, a.get(name).Worktree)
		}
	}
	return nil
}
