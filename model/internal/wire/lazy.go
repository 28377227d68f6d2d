package wire

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/heddle-agent/heddle/model"
)

// Lazy returns a model that is made by open at its first request, for a cloud
// whose address and credentials take I/O to find. It is made again after its
// credentials fail, so that signing in needs no restart.
func Lazy(info model.Info, open func(context.Context) (model.Model, error)) model.Model {
	info.Origin = "" // its address is not settled yet
	return &lazy{info: info, open: open}
}

type lazy struct {
	info   model.Info
	open   func(context.Context) (model.Model, error)
	opened atomic.Pointer[model.Model]
}

func (l *lazy) Info() model.Info { return l.info }

func (l *lazy) Generate(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	m := l.opened.Load()
	if m == nil {
		fresh, err := l.open(ctx)
		if err != nil {
			return model.Reply{Usage: &model.Usage{}}, cmp.Or(ctx.Err(), new(endpoint).presentable(authFailure(err), nil))
		}
		m = &fresh
		l.opened.Store(m)
	}
	reply, err := (*m).Generate(ctx, req, emit)
	if e, ok := errors.AsType[*model.Error](err); ok && e.Kind == model.Auth {
		l.opened.CompareAndSwap(m, nil)
	}
	return reply, err
}
