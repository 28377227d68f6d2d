package permissions

import (
	"context"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// Confirm puts a question about a call that has not begun, and returns nil if it may. Only a person can consent.
func (p *Permissions) Confirm(ctx context.Context, call tool.Call, q record.Question) error {
	_, err := trackEffects(tool.WithCall(ctx, call), call, func(ctx context.Context, _ tool.Call) (tool.Result, error) {
		return tool.Result{}, p.consent(ctx, &need{question: &q, personal: true})
	})
	return err
}

type sparedKey struct{}

// Spare says whether the call of the context that it returns has been allowed already. As an
// allow rule does, that spares it ask mode's question, and gives it no right.
func Spare(ctx context.Context, allowed bool) context.Context {
	return context.WithValue(ctx, sparedKey{}, allowed)
}

// asking is the mode by which to decide on the call of ctx.
func asking(ctx context.Context, mode record.Mode) record.Mode {
	if mode == record.ModeAsk && ctx.Value(sparedKey{}) == true {
		return record.ModeWork
	}
	return mode
}
