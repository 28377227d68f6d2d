package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
	"github.com/heddle-agent/heddle/workspace/internal/undo"
)

// Errors of [Journal.Rewind]. After each, no file has changed.
var (
	ErrPlanChanged   = errors.New("files have changed since the preview; preview it again")
	ErrNothingToUndo = errors.New("there is no rewind of files to undo")
	ErrCommandRuns   = errors.New("a command is running; stop it or wait for it, then rewind")
)

// Rewind asks for files to be taken back.
type Rewind struct {
	// Key, if set, makes a repeated request act once and get the same answer.
	Key string
	// To is an entry. What the session did to files since its commit is undone,
	// earlier rewinds included, so it may be later than the last rewind's.
	To record.EntryID
	// Strands are those whose changes are undone: the one that is rewound, and then
	// any that worked for it. The others' are kept, like a person's. None means all.
	Strands []string
	// Undo takes back the latest rewind, in place of To. That is a rewind too.
	Undo bool
	// AndLater has Undo take back what was done after that rewind as well.
	AndLater bool
	// Force overwrites the files that are in conflict. What they held is saved.
	Force bool
	// Preview returns the plan and does not follow it.
	Preview bool
	// Digest, if set, must be the plan's.
	Digest string
}

// Diff returns the net changes that the session has made.
func (j *Journal) Diff(ctx context.Context) (changes record.FileChanges, err error) {
	err = j.do(ctx, func(ctx context.Context) error {
		history, err := j.history(ctx)
		if err == nil {
			changes = undo.Net(j.disk(), snapshot.ByPath(history.Operations, nil), j.unseen(history, 0))
		}
		return err
	})
	return changes, err
}

// Rewind takes files back, and returns what it did. A file with a conflict is
// left alone unless that is forced. One that could not be restored is uncovered.
// What it undoes of a merge goes back in the tree's patch, and the tree is made again if it was discarded.
func (j *Journal) Rewind(ctx context.Context, request Rewind) (answer record.FileChanges, err error) {
	var refused error
	var merges []unmerged
	err = j.do(ctx, func(ctx context.Context) error {
		history, err := j.history(ctx)
		if err != nil {
			return err
		}
		if done := history.FromRewind(request.Key); done != nil && request.Key != "" && !request.Preview {
			return json.Unmarshal([]byte(done[0].Text), &answer)
		}
		operations, unseen := history.Since(request.To), j.unseen(history, request.To)
		if request.Undo {
			if operations, unseen = history.FromRewind(""), nil; operations == nil {
				refused = ErrNothingToUndo
				return nil
			} else if request.AndLater {
				unseen = j.unseen(history, operations[0].Stamp+1)
			} else {
				operations = operations[:1]
			}
		}
		plan, err := undo.NewPlan(ctx, j.disk(), snapshot.ByPath(operations, request.Strands), request.Force)
		if err != nil {
			return err
		}
		switch answer = plan.Report(unseen); {
		case request.Digest != "" && request.Digest != answer.Digest:
			refused = ErrPlanChanged
		case request.Preview:
		case j.span != nil:
			refused = ErrCommandRuns
		default:
			if answer, err = j.follow(plan, request, answer); err == nil {
				merges = j.unmerged(operations, request.Strands, plan)
			}
		}
		return err
	})
	if err = errors.Join(err, refused); err != nil {
		return record.FileChanges{}, err
	}
	// Out of the journal's turn, which a merge takes after its tree's.
	for _, m := range merges {
		if err := j.reinstate(context.WithoutCancel(ctx), m); err != nil {
			why := fmt.Sprintf("what was merged from this worktree is not back in it, but undoing the rewind restores that here: %v", err)
			answer.Uncovered = append(answer.Uncovered, record.Uncovered{Path: m.top, Why: why})
		}
	}
	return answer, nil
}

// follow puts a plan on disk, with all that it overwrites, and only then follows it.
func (j *Journal) follow(plan *undo.Plan, request Rewind, answer record.FileChanges) (record.FileChanges, error) {
	changes, err := plan.Save()
	if err != nil {
		return answer, err
	}
	text, err := json.Marshal(answer)
	if err != nil {
		return answer, err
	}
	r := snapshot.Record{Event: snapshot.Plan, Stamp: j.now(), Key: request.Key, Text: string(text), Changes: changes}
	r.Strands = request.Strands[:min(1, len(request.Strands))]
	if err := j.store.Append(r, true); err != nil {
		return answer, err
	}
	return j.finishRewind(r)
}

// finishRewind makes a plan's changes, or those that a crash left unmade.
func (j *Journal) finishRewind(r snapshot.Record) (answer record.FileChanges, err error) {
	made, failed := undo.Apply(j.disk(), r.Changes)
	if answer, r.Text, err = withFailures(r.Text, failed); err != nil {
		return answer, err
	}
	r.Event, r.Changes = snapshot.Rewind, made
	return answer, j.store.Append(r, true)
}

// withFailures amends the stored answer of a plan, some of whose paths failed.
func withFailures(planned string, failed map[string]string) (answer record.FileChanges, _ string, err error) {
	if err := json.Unmarshal([]byte(planned), &answer); err != nil {
		return answer, "", err
	}
	answer.Files = slices.DeleteFunc(answer.Files, func(f record.FileChange) bool { return failed[strings.TrimSuffix(f.Path, "/")] != "" })
	answer.Uncovered = append(undo.Uncovered(failed), answer.Uncovered...)
	text, err := json.Marshal(answer)
	return answer, string(text), err
}

// history reads the log, with what running commands have done so far.
func (j *Journal) history(ctx context.Context) (h *snapshot.History, err error) {
	if len(j.commands) > 0 {
		if err := j.edge(ctx); err != nil {
			return nil, err
		}
	}
	h = &snapshot.History{}
	return h, j.store.Records(h.Add)
}

// unseen lists where commands since an entry may have changed files without the journal knowing.
func (j *Journal) unseen(h *snapshot.History, since record.EntryID) map[string]string {
	unseen := map[string]string{}
	if h.LastCommand != nil && *h.LastCommand >= since {
		for path, kind := range j.tree.Uncovered() {
			unseen[path] = kind.Why()
		}
		for _, mount := range j.config.Mounts {
			if mount.Writable {
				unseen[mount.Path] = "what commands change outside the workspace is not recorded"
			}
		}
	}
	for _, gap := range h.Gaps {
		if gap.Stamp >= since {
			unseen[gap.Text] = "its changes are not recorded"
		}
	}
	return unseen
}

func (j *Journal) disk() undo.Disk { return undo.Disk{Admit: j.admit, Store: j.store} }

// writable resolves a path as file tools do for a change.
func (l *Local) writable(name string, rights []record.Right) (sandbox.Path, error) {
	l, done, err := l.with(rights)
	if err != nil {
		return sandbox.Path{}, err
	}
	defer done()
	return l.resolve(name, sandbox.Write)
}

// admit is the policy of file tools, for a path itself and never for where it
// leads. A path that was changed under a right is restored under one to it alone,
// which is not guarded, and so opens nothing that is hidden or protected.
func (l *Local) admit(path string, granted bool) (sandbox.Path, error) {
	name := l.info.Root + "/" + path
	if filepath.IsAbs(path) {
		name = path
	}
	var rights []record.Right
	if granted {
		rights = []record.Right{{Kind: record.RightWrite, Target: name}}
	}
	at, err := l.writable(name, rights)
	if err == nil && at.Name == name {
		return at, nil
	}
	// The policy follows links, so it is asked about a name beside each part of the path.
	for _, part := range descent("/", name)[1:] {
		beside, denied := l.writable(filepath.Join(filepath.Dir(part), ".heddle-beside"), nil)
		host := filepath.Join(filepath.Dir(beside.Host), filepath.Base(part))
		if info, missing := os.Lstat(host); denied != nil || missing != nil || info.Mode().Type() != fs.ModeSymlink {
			continue
		}
		if part == name && !l.sandbox.Hidden(name) && !sandbox.IsSettings(filepath.Base(name)) {
			return sandbox.Path{Name: name, Host: host}, nil
		} else if part != name {
			return sandbox.Path{}, undo.ErrBehindLink
		}
	}
	if err == nil {
		err = undo.ErrBehindLink
	}
	return sandbox.Path{}, err
}
