package undo

import (
	"context"
	"maps"

	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

// NewMerge works out how to make changes that were made to a copy of the files, which
// may have changed too. That is the same as to undo their opposites.
func NewMerge(ctx context.Context, disk Disk, changes []snapshot.Change, force bool) (*Plan, error) {
	opposites := map[string][]snapshot.Change{}
	for _, c := range changes {
		opposites[c.Path] = []snapshot.Change{{Path: c.Path, Before: c.After, After: c.Before}}
	}
	p, err := NewPlan(ctx, disk, opposites, force)
	if err != nil {
		return nil, err
	}
	for name, s := range p.steps {
		if force {
			s.conflict = ""
		} else if s.conflict == changedSince {
			s.conflict = clash(opposites[name][0].After, s.Before, s.After)
		}
	}
	return p, nil
}

func clash(base, ours, theirs snapshot.Version) string {
	switch {
	case base.Kind == snapshot.Absent:
		return "it was created on both sides, differently"
	case ours.Kind == snapshot.Absent:
		return "it was changed in the worktree, and deleted here"
	case theirs.Kind == snapshot.Absent:
		return "it was deleted in the worktree, and changed here"
	}
	return "it was changed on both sides, in ways that cannot be combined"
}

// Left returns the paths that the plan would leave undone, and why.
func (p *Plan) Left() map[string]string {
	left := maps.Clone(p.uncovered)
	for name, s := range p.steps {
		if !p.taken(s) {
			left[name] = s.conflict
		}
	}
	return left
}

// Unmade returns those of some changes that the files do not show, as [Apply] does its failures.
func (d Disk) Unmade(changes []snapshot.Change) map[string]string {
	unmade := map[string]string{}
	for _, c := range changes {
		if now, _, err := d.look(c.Path, c.Granted); err != nil || now.Version != c.After {
			unmade[c.Path] = "it was not reached"
		}
	}
	return unmade
}
