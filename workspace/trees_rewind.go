package workspace

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
	"github.com/heddle-agent/heddle/workspace/internal/undo"
)

// unmerged is what a rewind has taken back of one tree's merges.
type unmerged struct {
	top, from string
	// changes is what they came to, in order of path.
	changes []snapshot.Change
}

// unmerged finds the merges among the operations that a plan undid. A fork has the records of trees that are not its own.
func (j *Journal) unmerged(operations []snapshot.Record, strands []string, plan *undo.Plan) (all []unmerged) {
	byTree := map[string][]snapshot.Record{}
	for _, r := range operations {
		if r.Event == snapshot.Tool && j.treeAt(r.Key) != "" {
			byTree[r.Key] = append(byTree[r.Key], r)
		}
	}
	for _, top := range slices.Sorted(maps.Keys(byTree)) {
		m, byPath := unmerged{top: top, from: byTree[top][0].Text}, snapshot.ByPath(byTree[top], strands)
		for _, path := range slices.Sorted(maps.Keys(byPath)) {
			if changes := byPath[path]; plan.Changes(path) {
				m.changes = append(m.changes, snapshot.Change{Path: path, Before: changes[0].Before, After: changes[len(changes)-1].After})
			}
		}
		if m.changes != nil {
			all = append(all, m)
		}
	}
	return all
}

// reinstate gives a tree the files as they were merged, and has its base go back to what they replaced.
func (j *Journal) reinstate(ctx context.Context, m unmerged) error {
	tree, err := j.branchAs(ctx, j.treeAt(m.top), m.from)
	if err != nil {
		return err
	}
	return j.withPatch(ctx, tree.ID, func(p *patch) error {
		if err := j.do(ctx, func(context.Context) error { return lend(j.store, p.store, m.changes) }); err != nil {
			return err
		}
		return p.reopen(ctx, m.changes)
	})
}

// lend copies the content of changes from one store to another.
func lend(from, to *snapshot.Store, changes []snapshot.Change) error {
	for _, change := range changes {
		for _, v := range []snapshot.Version{change.Before, change.After} {
			if !v.Kind.HasContent() {
				continue
			}
			content, err := from.Get(v.Sum)
			if err == nil {
				err = to.Rescue(v.Sum, content)
			}
			if err != nil {
				return err
			}
		}
	}
	return to.Append(snapshot.Record{}, false) // a record makes new content readable
}

// reopen puts merged changes back in the patch. What the tree has done to the same files since is kept.
func (p *patch) reopen(ctx context.Context, merged []snapshot.Change) error {
	disk := undo.Disk{Store: p.store, Admit: func(name string, _ bool) (sandbox.Path, error) { return p.admit(name, false) }}
	since := snapshot.ByPath([]snapshot.Record{{Changes: p.changes}}, nil)
	var forward []snapshot.Change
	var base []snapshot.Entry
	for _, change := range merged {
		// A directory stays in the base, with whatever else is in it.
		if change.Before.Kind != snapshot.Absent || change.After.Kind != snapshot.Dir {
			base = append(base, snapshot.Entry{Path: p.fromTop(change.Path), Version: change.Before})
		}
		if own := since[change.Path]; own != nil {
			change.Before = own[0].Before
		} else if at, err := p.admit(change.Path, false); err == nil {
			change.Before, _, _ = undo.Read(at)
		}
		forward = append(forward, change)
	}
	plan, err := undo.NewMerge(ctx, disk, forward, false)
	if err == nil {
		forward, err = plan.Save()
	}
	if err == nil {
		err = p.store.Append(snapshot.Record{}, false)
	}
	if err != nil {
		return err
	}
	_, failed := undo.Apply(disk, forward)
	for path, why := range failed {
		err = errors.Join(err, errors.New(path+": "+why))
	}
	return errors.Join(err, p.store.Append(snapshot.Record{Seen: base}, true))
}
