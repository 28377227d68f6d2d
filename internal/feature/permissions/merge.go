package permissions

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// Merge is a change to files. Making, comparing and discarding a tree change none of the user's.
func (g *guard) Merge(ctx context.Context, r workspace.Merge) (none record.FileChanges, _ error) {
	if r.Preview {
		return g.Workspace.Merge(ctx, r)
	}
	mode, approved := record.ModeWork, ""
	for range maxPreviews {
		if mode = stricter(mode, g.policy().Mode); mode == record.ModePlan {
			return none, unchanged(errPlan)
		}
		exact := r
		if mode == record.ModeAsk {
			exact.Preview = true
			preview, err := g.Workspace.Merge(ctx, exact)
			if err != nil {
				return none, err
			}
			if n := decideMerge(preview); n != nil && preview.Digest != approved {
				if err := g.consent(ctx, n); err != nil {
					return none, unchanged(err)
				}
				approved = preview.Digest
				continue
			}
			exact.Preview, exact.Digest = false, preview.Digest
		}
		countEffects(ctx, 1)
		changes, err := g.Workspace.Merge(ctx, exact)
		if !errors.Is(err, workspace.ErrPlanChanged) || r.Digest != "" {
			return changes, err
		}
		countEffects(ctx, -1)
	}
	return none, unchanged(errors.New("the files changed each time that their diff was approved; find what is writing them"))
}

// decideMerge says what a merge needs in ask mode. Nothing is remembered, since no two are alike.
func decideMerge(preview record.FileChanges) *need {
	var diff strings.Builder
	count := 0
	for _, f := range preview.Files {
		if f.Conflict != "" {
			continue
		}
		// A diff alone does not name an empty or binary file, or tell one that is emptied from one that is deleted.
		if count++; f.Action != record.FileModify || !strings.HasPrefix(f.Diff, "--- ") {
			fmt.Fprintf(&diff, "[%s %q]\n", f.Action, f.Path)
		}
		diff.WriteString(f.Diff)
	}
	if count == 0 {
		return nil
	}
	q := record.Question{Text: fmt.Sprintf("Merge a worktree's changes to %d files?", count), Action: diff.String(), Form: record.FormDiff}
	if count == 1 {
		q.Text = "Merge a worktree's change to 1 file?"
	}
	return &need{question: offering(q, basis{After: preview.Digest})}
}
