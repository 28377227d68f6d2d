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
	root := j.info.Root
	ignores := gitignore.Git{Getenv: j.config.getenv, ReadFile: func(path string) string {
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return "" // as most are, and asking the policy costs far more
		}
		return j.readSmall(path)
	}}
	return tree.New(tree.Config{
		Root: root, Limits: j.limits, Repository: ignores.Rules,
		Hidden: func(path string) bool { return path == j.dir || j.sandbox.Hidden(path) },
		Inherited: func() gitignore.Rules {
			_, _ = j.resolve(root, sandbox.Read) // Hidden knows what the last resolve found
			return j.rulesAbove(ignores, root, root)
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
	var borrowed []snapshot.Sum
	for _, change := range r.Changes {
		if slices.ContainsFunc(except, func(c snapshot.Change) bool { return c.Path == change.Path }) {
			continue
		}
		change.Doubt = span.doubt
		claimed = append(claimed, change)
		if change.Before.Kind.HasContent() && !j.store.Has(change.Before.Sum) {
			borrowed = append(borrowed, change.Before.Sum)
		}
	}
	if r.Changes = claimed; len(borrowed) > 0 {
		// What git cannot give is reported as missing by the rewind that wants it.
		_ = repository.Fetch(borrowed, func(sum snapshot.Sum, content []byte) error {
			_, err := j.store.Keep(snapshot.Version{Kind: snapshot.File, Sum: sum}, content)
			return err
		})
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return j.store.Append(r, slices.ContainsFunc(r.Changes, func(c snapshot.Change) bool { return c.Before.Kind.Known() && c.After.Kind.Known() }))
}

func (j *Journal) repository(ctx context.Context) *git.Repository {
	return &git.Repository{Context: ctx, Root: j.info.Root, Scratch: j.scratchRepository(), Top: j.top, Open: j.openFile, Find: j.findGit}
}

func (j *Journal) scratchRepository() string { return filepath.Join(j.dir, "git") }

func (j *Journal) top() string {
	top, _ := repositoryOf(j.info.Root, j.info.Root)
	return top
}

func (j *Journal) openFile(path string) (*os.File, error) {
	f, err := j.open(path)
	return f.File, err
}

// findGit passes over any git that a command could have written.
func (j *Journal) findGit() (git.Program, error) {
	return git.Find(j.config.Environ, func(path string) bool {
		_, err := j.resolve(path, sandbox.Write)
		return err == nil
	})
}
