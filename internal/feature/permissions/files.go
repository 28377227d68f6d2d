package permissions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// Guard returns w behind the policy. It asks in the tool call of each operation's
// context; where there is none, it refuses whatever would take a question. The
// rights in a command are taken as a request, and those in other operations are ignored.
func (p *Permissions) Guard(w workspace.Workspace) workspace.Workspace { return &guard{w, p} }

type guard struct {
	workspace.Workspace
	*Permissions
}

func (g *guard) Read(ctx context.Context, r workspace.Read) (workspace.Content, error) {
	return look(ctx, g, "read "+r.Path, func(rights []record.Right) (workspace.Content, error) {
		r.Rights = rights
		return g.Workspace.Read(ctx, r)
	})
}

func (g *guard) Grep(ctx context.Context, r workspace.Grep) (workspace.Matches, error) {
	return look(ctx, g, fmt.Sprintf("search %s for %q", r.Path, r.Pattern), func(rights []record.Right) (workspace.Matches, error) {
		r.Rights = rights
		return g.Workspace.Grep(ctx, r)
	})
}

func (g *guard) Glob(ctx context.Context, r workspace.Glob) (workspace.Files, error) {
	return look(ctx, g, fmt.Sprintf("list the files in %s that match %q", r.Path, r.Pattern), func(rights []record.Right) (workspace.Files, error) {
		r.Rights = rights
		return g.Workspace.Glob(ctx, r)
	})
}

// look reads, and if the jail refuses, gets the right and reads again.
func look[T any](ctx context.Context, g *guard, action string, read func([]record.Right) (T, error)) (T, error) {
	result, err := read(nil)
	denied, ok := errors.AsType[*workspace.DeniedError](err)
	if !ok {
		return result, err
	}
	if err := g.mayRead(ctx, action, denied.Wanted); err != nil {
		return result, err
	}
	return read([]record.Right{denied.Wanted})
}

func (g *guard) mayRead(ctx context.Context, action string, wanted record.Right) error {
	held, err := g.memory.grants()
	if n := decideRead(action, wanted, held); err == nil && n != nil {
		return g.consent(ctx, n)
	}
	return err
}

func (g *guard) Write(ctx context.Context, r workspace.Write) (workspace.Change, error) {
	base := r.Base
	return g.change(ctx, r.Preview, func(a attempt) (workspace.Change, error) {
		r.Rights, r.Preview, r.Base = a.rights, a.preview, cmp.Or(a.base, base)
		return g.Workspace.Write(ctx, r)
	})
}

func (g *guard) Edit(ctx context.Context, r workspace.Edit) (workspace.Change, error) {
	base := r.Base
	return g.change(ctx, r.Preview, func(a attempt) (workspace.Change, error) {
		r.Rights, r.Preview, r.Base = a.rights, a.preview, cmp.Or(a.base, base)
		return g.Workspace.Edit(ctx, r)
	})
}

// changer makes or previews one change.
type changer func(attempt) (workspace.Change, error)

type attempt struct {
	rights  []record.Right
	preview bool
	base    *workspace.Base
}

// maxPreviews bounds the rounds of one change, whose file may never stand still.
const maxPreviews = 8

// change previews, asks, and previews again, until what it would do is what was approved.
func (g *guard) change(ctx context.Context, previewOnly bool, do changer) (none workspace.Change, _ error) {
	if previewOnly {
		return do(attempt{preview: true})
	}
	var (
		mode     = record.ModeWork
		rights   []record.Right
		shown    *record.Question
		approved workspace.Change
	)
	for range maxPreviews {
		if mode = stricter(mode, g.policy().Mode); mode == record.ModePlan {
			return none, unchanged(errPlan)
		}
		direct := mode == record.ModeWork && rights == nil
		change, err := do.counted(ctx, attempt{rights: rights, preview: !direct})
		if denied, ok := errors.AsType[*workspace.DeniedError](err); ok && !slices.Contains(rights, denied.Wanted) {
			if err := g.mayPreview(ctx, denied.Wanted); err != nil {
				return none, unchanged(err)
			}
			rights = []record.Right{denied.Wanted}
			continue
		}
		if direct || err != nil || change.After == change.Before {
			return change, err
		}
		held, err := g.memory.grants()
		if err != nil {
			return none, err
		}
		n := decideChange(change, rights, asking(ctx, mode), held)
		if n == nil || n.metBy(shown) && change.Path == approved.Path && change.Before == approved.Before {
			change, err = do.counted(ctx, attempt{rights: rights, base: &workspace.Base{Path: change.Path, Digest: change.Before}})
			if _, stale := errors.AsType[*workspace.StaleError](err); stale {
				continue
			}
			return change, err
		}
		if err := g.consent(ctx, n); err != nil {
			return none, unchanged(err)
		}
		shown, approved = n.question, change
	}
	return none, unchanged(errors.New("the file changed each time that its diff was approved; find what is writing it"))
}

func (do changer) counted(ctx context.Context, a attempt) (workspace.Change, error) {
	if a.preview {
		return do(a)
	}
	countEffects(ctx, 1)
	change, err := do(a)
	if _, stale := errors.AsType[*workspace.StaleError](err); stale || errors.Is(err, workspace.ErrDenied) {
		countEffects(ctx, -1)
	}
	return change, err
}

// mayPreview gets the right to read a file that is to be written, if that takes one.
// A diff shows what the file holds, and so does the error of an edit that misses.
func (g *guard) mayPreview(ctx context.Context, write record.Right) error {
	wanted, err := g.Vet(ctx, []record.Right{{Kind: record.RightRead, Target: write.Target}})
	if err != nil || len(wanted) == 0 {
		return err
	}
	return g.mayRead(ctx, "read "+write.Target+", to work out a change to it", wanted[0])
}

func unchanged(err error) error { return fmt.Errorf("%w. Nothing was changed", err) }
