package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/workspace/internal/git"
	"github.com/heddle-agent/heddle/workspace/internal/gitignore"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
	"github.com/heddle-agent/heddle/workspace/internal/tree"
)

func (j *Journal) newTree() *tree.Tree {
	return j.picture(j.info.Root, j.limits, func(path string) bool { return path == j.dir || path == j.config.Trees || j.sandbox.Hidden(path) })
}

// picture returns an empty picture of a directory.
func (l *Local) picture(root string, limits tree.Limits, hidden func(path string) bool) *tree.Tree {
	ignores := gitignore.Git{Getenv: l.config.getenv, ReadFile: func(path string) string {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return "" // as most are, and asking the policy costs far more
		}
		return l.readSmall(path)
	}}
	return tree.New(tree.Config{
		Root: root, Limits: limits, Repository: ignores.Rules, Hidden: hidden,
		Inherited: func() gitignore.Rules {
			_, _ = l.resolve(root, sandbox.Read) // Hidden knows what the last resolve found
			return l.rulesAbove(ignores, root, root)
		},
	})
}

// look brings the picture up to date. With a span, it records the changes as
// commands', less those to the paths in except.
func (j *Journal) look(ctx context.Context, span *journalSpan, except []snapshot.Change) error {
	repository := j.repository(ctx)
	r, err := j.tree.Look(ctx, j.store, repository, span != nil)
	if err != nil || span == nil && len(r.Seen) == 0 {
		return err
	}
	if span != nil {
		r.Event, r.Stamp, r.Strands = snapshot.Command, span.stamp, span.strands
	}
	var claimed []snapshot.Change
	for _, change := range r.Changes {
		if slices.ContainsFunc(except, func(c snapshot.Change) bool { return c.Path == change.Path }) {
			continue
		}
		change.Doubt = span.doubt
		claimed = append(claimed, change)
	}
	r.Changes = claimed
	borrow(repository, j.store, claimed)
	if err := ctx.Err(); err != nil {
		return err
	}
	return j.store.Append(r, slices.ContainsFunc(r.Changes, func(c snapshot.Change) bool { return c.Before.Kind.Known() && c.After.Kind.Known() }))
}

// borrow stores what git lent of the versions that changes replaced.
// What it cannot give is reported as missing by whatever wants it.
func borrow(repository *git.Repository, store *snapshot.Store, changes []snapshot.Change) {
	var borrowed []snapshot.Sum
	for _, change := range changes {
		if change.Before.Kind.HasContent() && !store.Has(change.Before.Sum) {
			borrowed = append(borrowed, change.Before.Sum)
		}
	}
	if len(borrowed) > 0 {
		_ = repository.Fetch(borrowed, func(sum snapshot.Sum, content []byte) error {
			_, err := store.Keep(snapshot.Version{Kind: snapshot.File, Sum: sum}, content)
			return err
		})
	}
}

func (j *Journal) repository(ctx context.Context) *git.Repository {
	return j.repositoryAt(ctx, j.info.Root, j.scratchRepository())
}

func (j *Journal) scratchRepository() string { return filepath.Join(j.dir, "git") }

func (l *Local) repositoryAt(ctx context.Context, root, scratch string) *git.Repository {
	return &git.Repository{Context: ctx, Root: root, Scratch: scratch, Open: l.openFile, Find: l.findGit, Top: func() string {
		top, _ := repositoryOf(root, root)
		return top
	}}
}

func (l *Local) openFile(path string) (*os.File, error) {
	f, err := l.open(path)
	return f.File, err
}

// findGit passes over any git that a command could have written.
func (l *Local) findGit() (git.Program, error) {
	return git.Find(l.config.Environ, func(path string) bool {
		_, err := l.resolve(path, sandbox.Write)
		return err == nil
	})
}
