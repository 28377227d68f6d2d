// Package undo plans and makes the changes that take files back, or that bring in those made to a copy.
package undo

import (
	"bytes"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

const (
	maxMerge     = 1 << 20
	changedSince = "a person or another strand has changed it since"
)

// draft is a version with its content, unless that is in the store.
type draft struct {
	snapshot.Version
	content []byte
}

type getter func(snapshot.Sum) ([]byte, error)

func (d draft) bytes(get getter) ([]byte, error) {
	if d.content != nil || !d.Kind.HasContent() {
		return d.content, nil
	}
	return get(d.Sum)
}

// back undoes a path's changes, newest first, starting from what it holds now.
// What others did in between is kept where it can be; otherwise it returns the
// earliest version, and why that would lose something.
func back(now draft, changes []snapshot.Change, get getter) (to draft, conflict string) {
	earliest := draft{Version: changes[0].Before}
	to, reached := now, false
	for i, change := range slices.Backward(changes) {
		ok := true
		switch {
		case change.Doubt != snapshot.Sure:
			ok, conflict = false, change.Doubt.Why()
		case !to.Kind.Known():
			ok, conflict = false, "for a time it was not covered, so someone else may have changed it"
		case to.Version == change.After || to.Version == change.Before:
			to = draft{Version: change.Before}
		default:
			if to, ok = merge(to, change, get); i == len(changes)-1 {
				conflict = changedSince
			} else {
				conflict = "a person or another strand changed it in between"
			}
		}
		if !ok && reached { // an earlier rewind has been here, and saved what was in the way
			return earliest, ""
		} else if !ok {
			return earliest, conflict
		}
		reached = reached || to.Version == earliest.Version
	}
	return to, ""
}

// merge takes a change out of a text file that has been changed elsewhere since.
func merge(now draft, change snapshot.Change, get getter) (draft, bool) {
	var texts [3]string
	for i, d := range []draft{{Version: change.After}, {Version: change.Before}, now} {
		if d.Kind != snapshot.File {
			return now, false
		}
		content, err := d.bytes(get)
		if err != nil || len(content) > maxMerge || bytes.IndexByte(content, 0) >= 0 {
			return now, false
		}
		texts[i] = string(content)
	}
	ours, theirs := udiff.Lines(texts[0], texts[1]), udiff.Lines(texts[0], texts[2])
	edits, ok := udiff.Merge(ours, theirs)
	text, err := udiff.Apply(texts[0], edits)
	if !ok || err != nil || touch(ours, theirs) {
		return now, false
	}
	if now.Mode == change.After.Mode {
		now.Mode = change.Before.Mode
	}
	now.content = append([]byte{}, text...)
	now.Sum = snapshot.SumOf(now.content)
	return now, true
}

// touch reports whether two sorted lists of edits have no unchanged line between them somewhere.
func touch(a, b []udiff.Edit) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].End < b[0].Start:
			a = a[1:]
		case b[0].End < a[0].Start:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}
