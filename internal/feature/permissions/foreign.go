package permissions

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-agent/heddle/record"
)

// Foreign is a call of another program's tool, whose effects cannot be seen ahead.
type Foreign struct {
	Tool, Args string
	// ReadOnly says that its program calls it so, and Believed that the user chose that program.
	ReadOnly, Believed bool
}

// Use returns nil if a call may go ahead, asking if need be.
func (p *Permissions) Use(ctx context.Context, f Foreign) error {
	var shown *record.Question
	for mode := record.ModeWork; ; {
		mode = stricter(mode, p.policy().Mode) // it may have changed during the question
		held, err := p.memory.grants()
		if err != nil {
			return err
		}
		n, err := decideForeign(f, asking(ctx, mode), held)
		if err != nil {
			return err
		} else if n == nil || n.metBy(shown) {
			countEffects(ctx, 1)
			return nil
		} else if err := p.consent(ctx, n); err != nil {
			return err
		}
		shown = n.question
	}
}

func decideForeign(f Foreign, mode record.Mode, held grants) (*need, error) {
	switch {
	case mode == record.ModeWork || f.ReadOnly && f.Believed:
		return nil, nil
	case mode == record.ModePlan && !f.ReadOnly:
		return nil, fmt.Errorf("its server does not say that it only reads, and %w", errPlan)
	case slices.ContainsFunc(held, func(g grant) bool { return g.Tool == f.Tool }):
		return nil, nil
	}
	q := record.Question{Text: fmt.Sprintf("Call %s?", f.Tool), Action: f.Args}
	if f.ReadOnly {
		q.Text += " The project's server says that it only reads."
	}
	return &need{question: offering(q, basis{Tool: f.Tool})}, nil
}
