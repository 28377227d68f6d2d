package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
	"github.com/heddle-agent/heddle/workspace/internal/undo"
)

// recorder calls apply, which makes a tree's changes to the workspace's own files, or says why it cannot.
type recorder func(from *branch, changes []snapshot.Change, apply func()) error

func unrecorded(_ *branch, _ []snapshot.Change, apply func()) error {
	apply()
	return nil
}

// Merge implements [Workspace].
func (l *Local) Merge(ctx context.Context, request Merge) (record.FileChanges, error) {
	return l.merge(ctx, request, unrecorded)
}

func (l *Local) merge(ctx context.Context, request Merge, around recorder) (answer record.FileChanges, err error) {
	l.forest.merging.Lock()
	defer l.forest.merging.Unlock()
	err = l.withPatch(ctx, request.Tree, func(p *patch) error {
		earlier, finished := p.answered(request.Key)
		switch {
		case finished && request.Preview:
			return nil // a repeat would change nothing
		case finished:
			answer = earlier
			return nil
		case p.into == nil:
			return fmt.Errorf("the worktree that %s was made from has been discarded; its own files are in %s", p.id, p.info.Root)
		case p.into != l:
			around = unrecorded
		}
		disk := p.disk()
		disk.Whole = request.Preview
		plan, err := undo.NewMerge(ctx, disk, p.changes, request.Force)
		if err != nil {
			return err
		}
		if answer = p.asMade(plan.Report(p.outside)); request.Digest != "" && request.Digest != answer.Digest {
			return ErrPlanChanged
		} else if request.Preview {
			return nil
		}
		answer.Files = append(answer.Files, earlier.Files...)
		slices.SortStableFunc(answer.Files, func(a, b record.FileChange) int { return strings.Compare(a.Path, b.Path) })
		answer, err = p.follow(plan, request.Key, answer, around)
		return err
	})
	if err != nil {
		return record.FileChanges{}, err
	}
	return answer, nil
}

// asMade gives each conflict the action that the tree took, and not the one that forcing it would take.
func (p *patch) asMade(answer record.FileChanges) record.FileChanges {
	made := map[string]record.FileAction{}
	for _, change := range p.changes {
		made[change.Path] = undo.Action(change)
	}
	for i, f := range answer.Files {
		if f.Conflict != "" {
			answer.Files[i].Action = cmp.Or(made[strings.TrimSuffix(f.Path, "/")], f.Action)
		}
	}
	return answer
}

// answered returns the answer of the merge with a key, or if a crash cut that short, what it had done.
func (p *patch) answered(key string) (answer record.FileChanges, finished bool) {
	for _, r := range slices.Backward(p.merges) {
		if r.Key != key || key == "" || json.Unmarshal([]byte(r.Text), &answer) != nil {
			continue
		}
		if finished = r.Event == snapshot.Rewind; !finished {
			answer.Files = slices.DeleteFunc(answer.Files, func(f record.FileChange) bool { return f.Conflict != "" })
		}
		break
	}
	return answer, finished
}

// follow puts a plan on disk, and only then follows it.
func (p *patch) follow(plan *undo.Plan, key string, answer record.FileChanges, around recorder) (record.FileChanges, error) {
	text, err := json.Marshal(answer)
	if err != nil {
		return answer, err
	}
	r := snapshot.Record{Event: snapshot.Plan, Key: key, Text: string(text), Seen: p.less(p.seen, plan.Left())}
	if r.Changes, err = plan.Save(); err != nil {
		return answer, err
	}
	if err := p.store.Append(r, true); err != nil {
		return answer, err
	}
	var failed map[string]string
	if err := around(p.branch, r.Changes, func() {
		p.into.changing.Lock()
		defer p.into.changing.Unlock()
		_, failed = undo.Apply(p.disk(), r.Changes)
	}); err != nil {
		return answer, err
	}
	_, answer, err = p.settle(r, snapshot.Rewind, failed)
	return answer, err
}

// settle closes a plan, and moves the base on to the tree's files, but for those that failed.
func (p *patch) settle(r snapshot.Record, event snapshot.Event, failed map[string]string) (_ snapshot.Record, answer record.FileChanges, err error) {
	if answer, r.Text, err = withFailures(r.Text, failed); err != nil {
		return r, answer, err
	}
	r.Event, r.Changes, r.Seen = event, nil, p.less(r.Seen, failed)
	// If this is lost, the next look at the files comes to the same.
	return r, answer, p.store.Append(r, false)
}

// less leaves out the entries of some paths, which so stay in the patch, and the removal of any directory above them.
func (p *patch) less(seen []snapshot.Entry, paths map[string]string) []snapshot.Entry {
	above := map[string]bool{}
	for name := range paths {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			above[dir] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(seen), func(e snapshot.Entry) bool {
		name := p.fromRoot(e.Path)
		return cmp.Or(paths[name], p.outside[name]) != "" || e.Kind == snapshot.Ignored || above[name] && e.Kind != snapshot.Dir
	})
}

// disk is the files that the patch is merged into, under the policy of file tools.
func (p *patch) disk() undo.Disk {
	return undo.Disk{Store: p.store, Admit: func(name string, _ bool) (sandbox.Path, error) {
		at, err := p.into.admit(name, false)
		if info, missing := os.Lstat(at.Host); err == nil && missing == nil && info.Mode().Type() == fs.ModeSymlink && p.into.sandbox.Fixed(at.Name) {
			return sandbox.Path{}, fmt.Errorf("%w: %s is a link to protected files", ErrDenied, at.Name)
		}
		return at, err
	}}
}
