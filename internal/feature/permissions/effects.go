package permissions

import (
	"context"
	"sync/atomic"

	"github.com/heddle-agent/heddle/tool"
)

type effectsKey struct{}

// trackEffects counts the operations of a call that may have changed something. Once
// there is one, the call must not start again after a crash, even from a question.
func trackEffects(ctx context.Context, call tool.Call, next tool.Handler) (tool.Result, error) {
	if ctx.Value(effectsKey{}) == nil {
		ctx = context.WithValue(ctx, effectsKey{}, new(atomic.Int64))
	}
	return next(ctx, call)
}

func countEffects(ctx context.Context, n int64) {
	if effects, ok := ctx.Value(effectsKey{}).(*atomic.Int64); ok {
		effects.Add(n)
	}
}

func underway(ctx context.Context) bool {
	effects, ok := ctx.Value(effectsKey{}).(*atomic.Int64)
	return !ok || effects.Load() > 0
}
