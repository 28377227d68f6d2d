package client

import (
	"context"
	"iter"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// OnLink is told when [Follow] loses its link, with the cause, and when it is back, with nil.
type OnLink func(lost error)

// Follow attaches to a session and stays attached. After [protocol.CodeUnavailable] it attaches
// again, after the last entry that it yielded, so that each entry comes once; a fresh snapshot with
// no entries comes first. Any other error, or that of ctx, is yielded and ends it.
func Follow(ctx context.Context, c protocol.Conn, req protocol.AttachRequest, watchers ...OnLink) iter.Seq2[protocol.Update, error] {
	return func(yield func(protocol.Update, error) bool) {
		req, linked := req, true
		link := func(lost error) {
			if linked != (lost == nil) {
				linked = !linked
				for _, tell := range watchers {
					tell(lost)
				}
			}
		}
		var wait backoff
		for {
			var end error
			for update, err := range protocol.SessionAttach.Items(ctx, c, req) {
				if end = err; err != nil {
					break
				}
				link(nil)
				if update.Snapshot != nil {
					req.After = new(update.Snapshot.After)
				} else if wait = (backoff{}); update.Event != nil && update.Event.Entry != nil {
					req.After = new(update.Event.Entry.ID)
				}
				if !yield(update, nil) {
					return
				}
			}
			if protocol.CodeOf(end) == protocol.CodeUnavailable && ctx.Err() == nil {
				link(end)
				wait.sleep(ctx)
				if ctx.Err() == nil {
					continue
				}
			}
			if ctx.Err() != nil {
				end = ctx.Err()
			}
			if end != nil {
				yield(protocol.Update{}, end)
			}
			return
		}
	}
}
