package undo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

// Plan is what a rewind would do.
type Plan struct {
	disk      Disk
	force     bool
	steps     map[string]*step
	uncovered map[string]string
}

// step takes a path from what it holds now to what it should.
type step struct {
	snapshot.Change
	merged   []byte // After's content, if that keeps someone else's change
	conflict string
	orphan   bool // its parent is not a directory now
}

// NewPlan works out how to undo each path's changes, which are oldest first.
func NewPlan(ctx context.Context, disk Disk, changes map[string][]snapshot.Change, force bool) (*Plan, error) {
	p := &Plan{disk: disk, force: force, steps: map[string]*step{}, uncovered: map[string]string{}}
	spellings := map[string]string{} // of the paths that the session left in existence
	for name, list := range changes {
		if list[len(list)-1].After.Kind != snapshot.Absent {
			spellings[strings.ToLower(name)] = name
		}
	}
	for name, list := range changes {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		p.add(name, list, spellings[strings.ToLower(name)])
	}
	for _, s := range slices.Backward(p.sorted()) {
		if s.Before.Kind == snapshot.Dir && s.After.Kind != snapshot.Dir {
			p.checkEmptied(s)
		}
	}
	for _, s := range p.sorted() {
		if s.After.Kind != snapshot.Absent && p.taken(s) {
			p.checkParent(s)
		}
	}
	return p, nil
}

func (p *Plan) add(name string, changes []snapshot.Change, spelling string) {
	first, last := changes[0], changes[len(changes)-1]
	granted := slices.ContainsFunc(changes, func(c snapshot.Change) bool { return c.Granted })
	if !first.Before.Kind.Known() {
		p.uncovered[name] = first.Before.Kind.Why()
		return
	}
	if last.After.Kind == snapshot.Repository {
		p.uncovered[name] = last.After.Kind.Why()
		return
	}
	now, orphan, err := p.disk.look(name, granted)
	if spelling != "" && spelling != name && p.disk.same(name, spelling) {
		now = draft{} // it was renamed to another case, on a file system that finds it by either
	}
	switch {
	case err != nil:
		p.uncovered[name] = err.Error()
	case now.Version == first.Before:
	case !now.Kind.Known():
		p.uncovered[name] = now.Kind.Why()
	case !last.After.Kind.Known() && first.Before.Kind == snapshot.Absent:
		p.uncovered[name] = last.After.Kind.Why()
	default:
		to, conflict := back(now, changes, p.disk.Store.Get)
		if to.Version == now.Version {
			return
		}
		if _, err := to.bytes(p.disk.Store.Get); err != nil {
			p.uncovered[name] = err.Error()
			return
		}
		change := snapshot.Change{Path: name, Before: now.Version, After: to.Version, Granted: granted}
		p.steps[name] = &step{Change: change, merged: to.content, conflict: conflict, orphan: orphan}
	}
}

// sorted returns the steps, each after its parent's.
func (p *Plan) sorted() []*step {
	return slices.SortedFunc(maps.Values(p.steps), func(a, b *step) int { return strings.Compare(a.Path, b.Path) })
}

func (p *Plan) taken(s *step) bool { return s != nil && (s.conflict == "" || p.force) }

// Changes reports whether the plan changes a path.
func (p *Plan) Changes(name string) bool { return p.taken(p.steps[name]) }

// block gives up a step. If what is in its way is a conflict, force gets past both.
func (p *Plan) block(s, obstacle *step, why string) {
	if obstacle != nil && !p.taken(obstacle) {
		s.conflict = why
		return
	}
	delete(p.steps, s.Path)
	p.uncovered[s.Path] = why
}

// checkEmptied keeps a directory that will still hold something.
func (p *Plan) checkEmptied(s *step) {
	for _, name := range p.disk.list(s.Change) {
		inner := p.steps[s.Path+"/"+name]
		if p.taken(inner) && inner.After.Kind == snapshot.Absent {
			continue
		}
		if s.After.Kind == snapshot.Absent {
			delete(p.steps, s.Path)
		} else {
			p.block(s, inner, "it is now a directory that holds "+name)
		}
		return
	}
}

// checkParent sees to it that s has a directory to go in.
func (p *Plan) checkParent(s *step) {
	name := path.Dir(s.Path)
	parent := p.steps[name]
	if p.taken(parent) && parent.After.Kind == snapshot.Absent && !s.orphan {
		for ; p.steps[name] != nil && p.steps[name].After.Kind == snapshot.Absent; name = path.Dir(name) {
			delete(p.steps, name)
		}
		return
	}
	if parent == nil && s.orphan {
		if now, orphan, err := p.disk.look(name, s.Granted); err == nil && now.Kind == snapshot.Absent {
			dir := snapshot.Version{Kind: snapshot.Dir, Mode: 0o755}
			p.steps[name] = &step{Change: snapshot.Change{Path: name, After: dir, Granted: s.Granted}, orphan: orphan}
			p.checkParent(p.steps[name])
			parent = p.steps[name]
		}
	}
	if p.taken(parent) && parent.After.Kind != snapshot.Dir || !p.taken(parent) && s.orphan {
		p.block(s, parent, name+" is no longer a directory")
	}
}

// Report describes the plan. Its digest covers all that the plan would do.
func (p *Plan) Report(elsewhere map[string]string) record.FileChanges {
	r := newReport(p.disk, elsewhere)
	maps.Copy(r.changed, p.uncovered)
	digest := sha256.New()
	for _, s := range p.sorted() {
		fmt.Fprintf(digest, "%q %v %v %t\n", s.Path, s.Before, s.After, p.taken(s))
		r.add(s.Change, record.FileChange{Conflict: s.conflict, Merged: s.merged != nil}, func() (draft, draft) {
			now, _, _ := p.disk.look(s.Path, s.Granted) // it has just been read
			return now, draft{s.After, s.merged}
		})
	}
	changes := r.finish()
	changes.Digest = hex.EncodeToString(digest.Sum(nil)[:16])
	return changes
}

// Save stores all that the plan would overwrite or write, and returns its changes.
func (p *Plan) Save() (changes []snapshot.Change, err error) {
	for _, s := range p.sorted() {
		if !p.taken(s) {
			continue
		}
		// Get proves that the copy is sound, and forgets one that is not.
		if _, missing := (draft{Version: s.Before}).bytes(p.disk.Store.Get); missing != nil {
			now, _, err := p.disk.look(s.Path, s.Granted)
			if err == nil && now.Version != s.Before {
				err = errChanged
			}
			if err == nil {
				err = p.disk.Store.Rescue(now.Sum, now.content)
			}
			if err != nil {
				return nil, fmt.Errorf("save %s before it is replaced: %w; no file was changed", s.Path, err)
			}
		}
		if s.merged != nil {
			if err := p.disk.Store.Rescue(s.After.Sum, s.merged); err != nil {
				return nil, err
			}
		}
		changes = append(changes, s.Change)
	}
	return changes, nil
}
