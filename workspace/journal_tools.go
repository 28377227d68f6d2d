package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
	"github.com/heddle-agent/heddle/workspace/internal/undo"
)

// Write implements [Workspace].
func (j *Journal) Write(ctx context.Context, request Write) (Change, error) {
	return j.tool(ctx, request.Path, request.Rights, request.Preview, func() (Change, error) { return j.Local.Write(ctx, request) })
}

// Edit implements [Workspace].
func (j *Journal) Edit(ctx context.Context, request Edit) (Change, error) {
	return j.tool(ctx, request.Path, request.Rights, request.Preview, func() (Change, error) { return j.Local.Edit(ctx, request) })
}

// tool makes a change once what it would replace is on disk.
func (j *Journal) tool(ctx context.Context, name string, rights []record.Right, preview bool, apply func() (Change, error)) (change Change, err error) {
	if preview || j.treeAt(name) != "" {
		return apply()
	}
	at, denied := j.writable(name, rights)
	if denied != nil {
		return apply() // which words the refusal
	}
	granted := false
	if len(rights) > 0 {
		plain, _ := j.writable(name, nil)
		granted = plain != at
		if _, guarded := j.admit(at.Name, granted); guarded != nil {
			_ = j.do(ctx, func(context.Context) error { // nothing is lost but the mention
				return j.store.Append(snapshot.Record{Event: snapshot.Gap, Stamp: j.now(), Key: at.Name, Text: "the guarded file " + j.info.Rel(at.Name)}, false)
			})
			return apply()
		}
	}
	if failure := j.recorded(ctx, func() (snapshot.Record, error) { return j.intent(at, granted) }, func() { change, err = apply() }); failure != nil {
		return Change{}, refusal(fmt.Errorf("cannot save %s for a rewind: %w", j.info.Rel(at.Name), failure))
	}
	return change, err
}

// Merge implements [Workspace].
func (j *Journal) Merge(ctx context.Context, request Merge) (record.FileChanges, error) {
	return j.merge(ctx, request, func(from *branch, changes []snapshot.Change, apply func()) error {
		if len(changes) == 0 {
			return nil
		}
		// The record says which tree it was, and what that was made from, for a rewind to give the changes back.
		if err := j.recorded(ctx, func() (snapshot.Record, error) {
			r, err := j.intents(changes)
			r.Key = from.top
			r.Text, _ = filepath.Rel(from.Root, from.Dir) // both are relative, and climb nowhere
			return r, err
		}, apply); err != nil {
			return refusal(fmt.Errorf("cannot save the files for a rewind: %w", err))
		}
		return nil
	})
}

// recorded calls apply once an intent is on disk, or says why it did not.
func (j *Journal) recorded(ctx context.Context, capture func() (snapshot.Record, error), apply func()) error {
	applied := false
	failure := j.do(ctx, func(ctx context.Context) error {
		if j.span != nil {
			if err := j.edge(ctx); err != nil {
				return err
			}
		}
		intent, failure := capture()
		if intent.Strands = strandsOf(ctx); failure == nil {
			failure = j.store.Append(intent, true)
		}
		if failure != nil {
			return failure
		}
		applied = true
		apply()
		return j.finishTool(j.life, intent, snapshot.Sure)
	})
	if applied {
		return nil // if only its outcome was not recorded, the next turn finds it
	}
	return failure
}

// intents captures the files that changes are about to be made to, which include any missing parents.
func (j *Journal) intents(changes []snapshot.Change) (r snapshot.Record, err error) {
	r = snapshot.Record{Event: snapshot.Intent, Stamp: j.now()}
	for _, change := range changes {
		var content []byte
		if at, denied := j.admit(change.Path, false); denied == nil {
			change.Before, content, _ = undo.Read(at)
		}
		if change.Before, err = j.store.Keep(change.Before, content); err != nil {
			break
		}
		r.Changes = append(r.Changes, snapshot.Change{Path: change.Path, Before: change.Before})
	}
	return r, err
}

// intent captures a file, and notes those of its parents that are missing.
func (j *Journal) intent(at sandbox.Path, granted bool) (r snapshot.Record, err error) {
	r = snapshot.Record{Event: snapshot.Intent, Stamp: j.now()}
	for orphan := true; orphan && err == nil; at.Name, at.Host = filepath.Dir(at.Name), filepath.Dir(at.Host) {
		change := snapshot.Change{Path: j.info.Rel(at.Name), Granted: granted}
		var content []byte
		change.Before, content, orphan = undo.Read(at)
		change.Before, err = j.store.Keep(change.Before, content)
		r.Changes = append(r.Changes, change)
	}
	return r, err
}

// finishTool records what became of an intent's paths.
func (j *Journal) finishTool(ctx context.Context, intent snapshot.Record, doubt snapshot.Doubt) error {
	r := snapshot.Record{Event: snapshot.Tool, Stamp: intent.Stamp, Strands: intent.Strands, Key: intent.Key, Text: intent.Text}
	for _, change := range intent.Changes {
		at, denied := j.admit(change.Path, change.Granted)
		var after snapshot.Version
		var content []byte
		if denied == nil {
			after, content, _ = undo.Read(at)
		} else if !errors.Is(denied, undo.ErrBehindLink) { // as when a link has replaced its directory
			continue
		}
		after, err := j.store.Keep(after, content)
		if err != nil {
			return err
		}
		if change.After, change.Doubt = after, doubt; change.After != change.Before || after.Kind >= snapshot.Full {
			r.Changes = append(r.Changes, change)
		}
	}
	if err := j.store.Append(r, false); err != nil || j.span == nil {
		return err
	}
	// A command is running, and must not be given this change as well.
	if err := j.look(ctx, j.span, r.Changes); err != nil {
		return err
	}
	return j.openSpan()
}
