package undo

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/clip"
	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace/internal/edit"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

const (
	maxDiffs     = 1 << 20 // in all
	maxUncovered = 200
)

// report gathers what people are shown.
type report struct {
	disk  Disk
	files []record.FileChange
	size  int
	// changed and elsewhere say why paths are not covered. The first are known to have changed.
	changed, elsewhere map[string]string
	// implied holds the directories that other lines speak for.
	implied map[string]bool
}

func newReport(disk Disk, elsewhere map[string]string) *report {
	return &report{disk: disk, changed: map[string]string{}, elsewhere: elsewhere, implied: map[string]bool{}}
}

// Net describes what each path's changes, which are oldest first, come to.
func Net(disk Disk, changes map[string][]snapshot.Change, elsewhere map[string]string) record.FileChanges {
	r := newReport(disk, elsewhere)
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		first, last := changes[name][0], changes[name][len(changes[name])-1]
		if worst := max(first.Before.Kind, last.After.Kind); !worst.Known() {
			r.changed[name] = worst.Why()
			continue
		}
		// Undoing the changes leaves what others did in between, so that is not in the difference.
		after := draft{Version: last.After}
		before, conflict := back(after, changes[name], disk.Store.Get)
		if before.Version == after.Version {
			continue
		}
		if _, err := disk.Admit(name, first.Granted || last.Granted); errors.Is(err, sandbox.ErrDenied) {
			r.changed[name] = err.Error()
			continue
		}
		change := snapshot.Change{Path: name, Before: before.Version, After: after.Version}
		r.add(change, record.FileChange{Mixed: conflict != ""}, func() (draft, draft) { return before, after })
	}
	return r.finish()
}

// Action says what a change does.
func Action(change snapshot.Change) record.FileAction {
	if change.Before.Kind == snapshot.Absent {
		return record.FileCreate
	} else if change.After.Kind == snapshot.Absent {
		return record.FileDelete
	}
	return record.FileModify
}

// add completes file. contents is called only while there is room for a diff.
func (r *report) add(change snapshot.Change, file record.FileChange, contents func() (before, after draft)) {
	if file.Path, file.Action = change.Path, Action(change); file.Action != record.FileModify {
		r.implied[path.Dir(change.Path)+"/"] = true
	}
	if !change.Before.Kind.HasContent() && !change.After.Kind.HasContent() {
		file.Path += "/"
	}
	if file.Diff = "[left out: the diffs are too long]\n"; r.size < maxDiffs {
		before, after := contents()
		file.Diff = r.diff(change.Path, before, after)
		r.size += len(file.Diff)
	}
	r.files = append(r.files, file)
}

func (r *report) diff(name string, before, after draft) (diff string) {
	if before.Kind != snapshot.Absent && after.Kind != snapshot.Absent && (before.Kind != after.Kind || before.Mode != after.Mode) {
		diff = fmt.Sprintf("[%s, was %s]\n", describe(after.Version), describe(before.Version))
	}
	old, err1 := before.bytes(r.disk.Store.Get)
	now, err2 := after.bytes(r.disk.Store.Get)
	if err := errors.Join(err1, err2); err != nil {
		r.changed[name] = snapshot.ErrMissing.Error()
		return diff
	}
	if !bytes.Equal(old, now) && (binary(old) || binary(now)) {
		return fmt.Sprintf("%s[binary: %d bytes, were %d]\n", diff, len(now), len(old))
	}
	if r.disk.Whole {
		return diff + edit.WholeDiff(name, old, now)
	}
	return diff + edit.Diff(name, old, now)
}

// binary reports whether content has a NUL, and no mark of UTF-16.
func binary(content []byte) bool {
	return bytes.IndexByte(content, 0) >= 0 && !bytes.HasPrefix(content, []byte("\xff\xfe")) && !bytes.HasPrefix(content, []byte("\xfe\xff"))
}

func describe(v snapshot.Version) string {
	switch v.Kind {
	case snapshot.Link:
		return "a link"
	case snapshot.Dir:
		return fmt.Sprintf("a directory with mode %03o", v.Mode)
	}
	return fmt.Sprintf("a file with mode %03o", v.Mode)
}

func (r *report) finish() (changes record.FileChanges) {
	listed := map[string]bool{}
	for _, file := range r.files {
		listed[strings.TrimSuffix(file.Path, "/")] = true
		if file.Action == record.FileModify || file.Conflict != "" || !r.implied[file.Path] {
			file.Path = clip.Valid([]byte(file.Path))
			changes.Files = append(changes.Files, file)
		}
	}
	slices.SortFunc(changes.Files, func(a, b record.FileChange) int { return strings.Compare(a.Path, b.Path) })
	changes.Uncovered = Uncovered(r.changed)
	changes.Uncovered = append(changes.Uncovered, slices.DeleteFunc(Uncovered(r.elsewhere), func(u record.Uncovered) bool {
		return listed[u.Path] || r.changed[u.Path] != ""
	})...)
	return changes
}

// Uncovered lists paths and their reasons in order, up to a limit.
func Uncovered(why map[string]string) (list []record.Uncovered) {
	for i, name := range slices.Sorted(maps.Keys(why)) {
		if i == maxUncovered {
			return append(list, record.Uncovered{Path: "…", Why: fmt.Sprintf("%d more", len(why)-i)})
		}
		list = append(list, record.Uncovered{Path: clip.Valid([]byte(name)), Why: clip.Valid([]byte(why[name]))})
	}
	return list
}
