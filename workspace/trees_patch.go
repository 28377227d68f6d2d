package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heddle-agent/heddle/internal/clip"
	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
	"github.com/heddle-agent/heddle/workspace/internal/tree"
	"github.com/heddle-agent/heddle/workspace/internal/undo"
)

// patch is how a tree differs from its base, which is what it started from and what
// has been merged since. Its log has the first as a look, and each merge as a rewind.
type patch struct {
	*branch
	// into is where it was made from, or nil if that has been discarded.
	into  *Local
	store *snapshot.Store
	// merges are the records that closed its merges, oldest first.
	merges []snapshot.Record

	// changes and outside have paths from the workspace, and seen from the tree's top.
	changes []snapshot.Change
	outside map[string]string
	seen    []snapshot.Entry
	// ignored has the new paths that git ignores.
	ignored []string
}

// Patch implements [Workspace].
func (l *Local) Patch(ctx context.Context, id string) (changes record.FileChanges, err error) {
	err = l.withPatch(ctx, id, func(p *patch) error {
		// What the merge will refuse is shown too.
		disk := undo.Disk{Store: p.store, Admit: func(string, bool) (sandbox.Path, error) { return sandbox.Path{}, nil }}
		changes = undo.Net(disk, snapshot.ByPath([]snapshot.Record{{Changes: p.changes}}, nil), p.outside)
		changes.Omitted, changes.Stranded = p.omitted(ctx)
		return nil
	})
	return changes, err
}

// omitted names what no merge brings over, and reports whether that has commits which are not checked out.
func (p *patch) omitted(ctx context.Context) (names []string, stranded bool) {
	const most = 20
	refs, head := p.repositoryAt(ctx, p.top, "").Refs()
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if _, old := slices.BinarySearch(p.Tips, refs[ref]); !old {
			names, stranded = append(names, "commits on "+strings.TrimPrefix(ref, "refs/heads/")), stranded || refs[ref] != refs[head]
		}
	}
	for _, path := range slices.Sorted(slices.Values(p.ignored)) {
		names = append(names, "ignored by git: "+path)
	}
	if len(names) > most {
		names = append(names[:most], fmt.Sprint("and ", len(names)-most, " more"))
	}
	for i, name := range names {
		names[i] = clip.Valid([]byte(name))
	}
	return names, stranded
}

// withPatch compares a tree with its base, in the tree's turn.
func (l *Local) withPatch(ctx context.Context, id string, work func(*patch) error) (err error) {
	defer l.forest.turn(id)()
	p := &patch{into: l, outside: map[string]string{}}
	if p.branch, err = l.branch(id); err != nil {
		return err
	}
	defer p.Rest() // its work is probably done, and a hundred idle jails would be dear
	if len(p.Above) > 0 {
		if parent, err := l.branch(p.Above[0]); err == nil {
			p.into = parent.Local
		} else if p.into = nil; !errors.Is(err, ErrNoTree) {
			return err
		}
	}
	limits := tree.DefaultLimits()
	limits.Time, limits.Watch = time.Hour, math.MaxInt
	picture := p.picture(p.top, limits, p.sandbox.Hidden)
	defer picture.Close()
	if err := p.load(picture); err != nil {
		return fmt.Errorf("open the worktree %s: %w", id, err)
	}
	defer func() { err = errors.Join(err, p.store.Close()) }()
	if err := p.compare(ctx, picture); err != nil {
		return fmt.Errorf("compare the worktree %s: %w", id, err)
	}
	// Git lent the rest of the base. Where it no longer can, only a file that both sides changed is a conflict.
	borrow(l.repositoryAt(ctx, l.info.Root, p.scratchRepository()), p.store, p.changes)
	if err := cmp.Or(ctx.Err(), p.store.Append(snapshot.Record{}, false)); err != nil { // a record makes new content readable
		return err
	}
	return work(p)
}

// load reads the base into picture, and settles a merge that a crash cut short.
func (p *patch) load(picture *tree.Tree) (err error) {
	var open *snapshot.Record
	based := false
	add := func(r snapshot.Record) {
		if based = based || r.Event == snapshot.Look; r.Event == snapshot.Plan {
			open = &r
			return
		}
		picture.Recall(r.Seen)
		if r.Seen = nil; r.Event != snapshot.Look {
			open, p.merges = nil, append(p.merges, r)
		}
	}
	if p.store, err = snapshot.Open(p.base, add); err != nil {
		return err
	}
	p.store.Secret = p.holdsSecret
	if !based {
		err = fmt.Errorf("the record of what it started from is lost; its files are in %s", p.top)
	} else if open != nil && p.into != nil {
		var closing snapshot.Record
		closing, _, err = p.settle(*open, snapshot.Tool, p.disk().Unmade(open.Changes))
		add(closing)
	}
	if err != nil {
		return errors.Join(err, p.store.Close())
	}
	return nil
}

func (p *patch) compare(ctx context.Context, picture *tree.Tree) error {
	r, err := picture.Look(ctx, p.store, p.repositoryAt(ctx, p.top, ""), true) // which reads its index, and runs no git
	p.seen = r.Seen
	for _, change := range r.Changes {
		change.Path = p.fromRoot(change.Path)
		switch {
		case change.Before.Kind == snapshot.Absent && change.After.Kind == snapshot.Ignored:
			p.ignored = append(p.ignored, change.Path)
		case strings.HasPrefix(change.Path+"/", "../") || change.Path == ".":
			p.outside[change.Path] = "it is outside the workspace"
		default:
			p.changes = append(p.changes, change)
		}
	}
	return err
}

// fromRoot turns a path from the tree's top into one from the workspace.
func (p *patch) fromRoot(path string) string {
	rel, _ := filepath.Rel(p.Root, path) // both are relative, and climb nowhere
	return rel
}

// fromTop is the opposite of fromRoot.
func (p *patch) fromTop(path string) string { return filepath.Join(p.Root, path) }
