package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

// Guard returns w with each file of a tool's splice or merge put to the hooks and rules, as an edit or a write.
func (h *Hooks) Guard(w workspace.Workspace) workspace.Workspace { return guard{w, h} }

type guard struct {
	workspace.Workspace
	hooks *Hooks
}

// batch is the files that one call changes, where its arguments do not name them.
type batch struct {
	call tool.Call
	said verdicts
	made []use
}

type batchKey struct{}

// Splice names its files' digests, so it does what the hooks saw or nothing.
func (g guard) Splice(ctx context.Context, r workspace.Splice) (record.FileChanges, error) {
	if r.Preview {
		return g.Workspace.Splice(ctx, r)
	}
	return g.change(ctx, func(preview bool, _ string) (record.FileChanges, error) {
		r.Preview = preview
		return g.Workspace.Splice(ctx, r)
	})
}

func (g guard) Merge(ctx context.Context, r workspace.Merge) (record.FileChanges, error) {
	if r.Preview {
		return g.Workspace.Merge(ctx, r)
	}
	return g.change(ctx, func(preview bool, digest string) (record.FileChanges, error) {
		r.Preview, r.Digest = preview, cmp.Or(r.Digest, digest)
		return g.Workspace.Merge(ctx, r)
	})
}

func (g guard) change(ctx context.Context, do func(preview bool, digest string) (record.FileChanges, error)) (none record.FileChanges, _ error) {
	b, watched := ctx.Value(batchKey{}).(*batch)
	if !watched {
		return do(false, "")
	}
	preview, err := do(true, "")
	if err != nil {
		return none, err
	}
	files := slices.DeleteFunc(preview.Files, func(f record.FileChange) bool { return f.Conflict != "" || strings.HasSuffix(f.Path, "/") })
	uses := make([]use, len(files))
	for i, f := range files {
		uses[i] = whole(usesOf(callFor(f, b.call.Dir), g.Info()))
	}
	if err := g.hooks.clearFiles(ctx, b, files, uses); err != nil {
		return none, fmt.Errorf("%w. Nothing was changed", err)
	}
	done, err := do(false, preview.Digest)
	left := map[string]bool{}
	for _, f := range done.Files {
		left[f.Path] = f.Conflict == "" && f.Action != record.FileDelete
	}
	for i, f := range files {
		if left[f.Path] {
			b.made = append(b.made, uses[i])
		}
	}
	return done, err
}

// clearFiles returns nil if every one of the files may change. It asks one question at most.
func (h *Hooks) clearFiles(ctx context.Context, b *batch, files []record.FileChange, uses []use) error {
	var diff strings.Builder
	for i, u := range uses {
		if err := h.clearFile(ctx, b, u); err != nil {
			return fmt.Errorf("for %q, %w", files[i].Path, err)
		}
		fmt.Fprintf(&diff, "[%s %q]\n%s", files[i].Action, files[i].Path, files[i].Diff)
	}
	q := (&clearance{uses: uses, said: b.said}).question(b.call, h.config.Ask)
	if q == nil {
		return nil
	}
	q.Action, q.Form = diff.String(), record.FormDiff
	if err := h.config.Confirm(ctx, b.call, *q); err != nil {
		return fmt.Errorf("%s\nIt was %w", strings.TrimSuffix(q.Text, goAhead), err)
	}
	return nil
}

func (h *Hooks) clearFile(ctx context.Context, b *batch, u use) error {
	if err := (&clearance{uses: []use{u}}).denied(h.config.Deny); err != nil {
		return err
	}
	said, err := h.fire(ctx, u.occasion(record.PreToolUse, b.call))
	if b.said = append(b.said, said...); err != nil {
		return err
	} else if why := said.all(halts, "ended the run"); why != "" {
		halt(b.call.State, heddle.RunFrom(ctx), h.config.Redact(why))
		return errors.New("one of the user's hooks has ended the run")
	} else if why := said.all(blocks, "blocked this call"); why != "" {
		return errors.New(strings.TrimSuffix(why, "."))
	}
	for _, v := range said {
		if v.input != nil && !bytes.Equal(encode(u.with(v.input).input), encode(u.input)) {
			return fmt.Errorf("%v would rewrite the change, which it can only for fs_edit and fs_write; use those", v.by)
		}
	}
	return nil
}

// afterFiles runs the hooks of each file that a call has changed, and returns what all its files' hooks have for the model.
func (h *Hooks) afterFiles(ctx context.Context, b *batch) (notes []string) {
	if context := b.said.context(); context != "" {
		notes = append(notes, h.note(context))
	}
	for _, u := range b.made {
		result := tool.Result{Details: json.RawMessage(`{"created":true}`)} // only a new file is a write
		h.after(ctx, b.call, u, &result)
		notes = append(notes, result.Notes...)
	}
	return notes
}

// callFor is the call of a file tool that would make a change: a replacement for each run of lines in its diff.
func callFor(f record.FileChange, dir string) tool.Call {
	var edits []object
	var old, fresh strings.Builder
	flush := func() {
		edits = append(edits, object{"old": old.String(), "new": fresh.String()})
		old.Reset()
		fresh.Reset()
	}
	_, hunks, _ := strings.Cut(f.Diff, "\n@@")
	for line := range strings.Lines(hunks) {
		switch {
		case line[0] == '-':
			old.WriteString(line[1:])
		case line[0] == '+':
			fresh.WriteString(line[1:])
		case line[0] != '\\' && old.Len()+fresh.Len() > 0:
			flush()
		}
	}
	if len(edits) == 0 || old.Len()+fresh.Len() > 0 {
		flush()
	}
	if f.Action == record.FileCreate {
		return tool.Call{Name: "fs_write", Dir: dir, Args: encode(object{"path": f.Path, "content": edits[0]["new"]})}
	}
	return tool.Call{Name: "fs_edit", Dir: dir, Args: encode(object{"path": f.Path, "edits": edits})}
}
