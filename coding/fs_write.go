package coding

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

//go:embed fs_write.md
var writeDescription string

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// ChangeDetails is the [tool.Result.Details] of fs_write and fs_edit.
type ChangeDetails struct {
	// Path is relative to the workspace, if it is inside it.
	Path    string `json:"path"`
	Created bool   `json:"created,omitempty"`
	// Diff is a unified diff, cut short if it is long.
	Diff string `json:"diff"`
}

func (f *feature) write() tool.Tool {
	t := define(f, "fs_write", writeDescription, func(ctx context.Context, call tool.Call, in writeArgs) (reply, error) {
		change, known, err := withSeen(call.State, f.info.Abs(in.Path), func(known seen) (workspace.Change, error) {
			request := workspace.Write{Key: call.Key, Path: in.Path, Content: in.Content}
			if known.Whole {
				request.Seen = known.Digest
			}
			return f.workspace.Write(ctx, request)
		})
		switch stale, ok := errors.AsType[*workspace.StaleError](err); {
		case ok && known.Cut && !known.Whole:
			return reply{}, fmt.Errorf("%s has lines too long to show, which this would lose; use fs_edit or a command.%s", f.name(stale.Path), unchanged)
		case ok && known.Digest != "" && !known.Whole:
			return reply{}, fmt.Errorf("you have read only part of %s; read on from line %d, or use fs_edit.%s", f.name(stale.Path), known.Lines+1, unchanged)
		case ok:
			return reply{}, fmt.Errorf("%s; read it with fs_read first, and keep any work that is not yours.%s", f.staleness(stale), unchanged)
		case err != nil:
			return reply{}, err
		}
		return f.written(call.State, change), nil
	}, f.claimsPath(true))
	t.Recover = recovery(f, func(call tool.Call, _ writeArgs, outcome workspace.Outcome) (reply, error) {
		return f.written(call.State, *outcome.Change), nil
	})
	return t
}

const unchanged = " Nothing was changed."

func (f *feature) staleness(stale *workspace.StaleError) string {
	if stale.Changed {
		return f.name(stale.Path) + " has changed since you read it"
	}
	return f.name(stale.Path) + " exists and you have not read it"
}

func (f *feature) written(state tool.State, change workspace.Change) reply {
	save(state, seenKey(change.Path), seen{Digest: change.After, Whole: true})
	if change.Before == "" {
		return f.changeReply("Created", change)
	}
	return f.changeReply("Replaced", change)
}

func (f *feature) changeReply(verb string, change workspace.Change) reply {
	return reply{
		text:     fmt.Sprintf("%s %s.", verb, f.name(change.Path)),
		details:  ChangeDetails{f.info.Rel(change.Path), change.Before == "", change.Diff},
		guidance: change.Guidance,
	}
}
