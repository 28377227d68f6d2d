package permissions

import (
	"context"

	"github.com/heddle-agent/heddle/record"
)

// Keep says whether a call may store a text that outlasts the session, asking the question if need be.
func (p *Permissions) Keep(ctx context.Context, question, text string) error {
	if p.policy().Mode == record.ModeAsk {
		if err := p.consent(ctx, &need{question: &record.Question{Text: question, Action: text}}); err != nil {
			return err
		}
	}
	if p.policy().Mode == record.ModePlan { // it may have become so during the question
		return errPlan
	}
	return nil
}
