package permissions

import (
	"context"
	"fmt"

	"github.com/heddle-agent/heddle/internal/feature/permissions/rules"
	"github.com/heddle-agent/heddle/record"
)

// Feed says whether text may be written to a running command, asking if need be.
// That command may be a shell, so the text is held to the deny rules.
func (p *Permissions) Feed(ctx context.Context, to, text string) error {
	var shown *record.Question
	for {
		var ruling rules.Ruling
		if set := p.policy().Rules; set.Denies() {
			ruling = set.Judge(text)
		}
		n, err := decideFeed(to, text, p.policy().Mode, ruling)
		if n == nil || n.metBy(shown) {
			return err
		}
		if err := p.consent(ctx, n); err != nil {
			return err
		}
		shown = n.question
	}
}

func decideFeed(to, text string, mode record.Mode, ruling rules.Ruling) (*need, error) {
	q := &record.Question{Text: fmt.Sprintf("Write this to the input of %q?", to), Action: text}
	switch {
	case mode == record.ModePlan:
		return nil, errPlan
	case ruling.Verdict == rules.Denied:
		return nil, fmt.Errorf("the user's deny rule %q forbids part of this input; do not work around it", ruling.Rule)
	case ruling.Verdict == rules.Unsure:
		return &need{question: q, doubt: ruling}, nil
	case mode == record.ModeAsk:
		return &need{question: q}, nil
	}
	return nil, nil
}
