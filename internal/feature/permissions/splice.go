package permissions

import (
	"context"
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// Splice is a change to files. It names their digests, so it does what was shown or nothing.
func (g *guard) Splice(ctx context.Context, r workspace.Splice) (none record.FileChanges, _ error) {
	if r.Preview {
		return g.Workspace.Splice(ctx, r)
	}
	if asking(ctx, g.policy().Mode) == record.ModeAsk {
		preview, err := g.Workspace.Splice(ctx, workspace.Splice{Files: r.Files, Preview: true})
		if err != nil || len(preview.Files) == 0 {
			return preview, err
		} else if err := g.consent(ctx, decideSplice(preview)); err != nil {
			return none, unchanged(err)
		}
	}
	if g.policy().Mode == record.ModePlan { // as it may have become under the question
		return none, unchanged(errPlan)
	}
	countEffects(ctx, 1)
	return g.Workspace.Splice(ctx, r)
}

// decideSplice says what a splice needs in ask mode.
func decideSplice(preview record.FileChanges) *need {
	var diff strings.Builder
	for _, f := range preview.Files {
		diff.WriteString(f.Diff)
	}
	q := record.Question{Text: fmt.Sprintf("Change %d files?", len(preview.Files)), Action: diff.String(), Form: record.FormDiff}
	if len(preview.Files) == 1 {
		q.Text = fmt.Sprintf("Change %q?", preview.Files[0].Path)
	}
	return &need{question: offering(q, basis{After: preview.Digest})}
}
