package cli

import (
	"context"
	"os"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// untilSignal ends a context at a signal, since hooks and slash commands can make a start slow.
// done reports whether one came, and leaves it in signals for a run that started all the same.
func untilSignal(ctx context.Context, signals chan os.Signal) (_ context.Context, done func() bool) {
	ctx, cancel := context.WithCancel(ctx)
	came := make(chan bool, 1)
	go func() {
		defer cancel()
		select {
		case <-ctx.Done():
			came <- false
		case sig := <-signals:
			select {
			case signals <- sig:
			default:
			}
			came <- true
		}
	}()
	return ctx, func() bool { cancel(); return <-came }
}

// obey aborts the run at the first Ctrl-C. A second, or any other signal, means
// leaving with the run as it is.
func obey(ctx context.Context, t target, run record.RunID, signals <-chan os.Signal) error {
	var aborting chan error
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-aborting:
			if err != nil {
				return err
			}
		case sig := <-signals:
			switch {
			case aborting != nil, sig != os.Interrupt && t.inProcess:
				return errInterrupted
			case sig != os.Interrupt:
				return errLeft
			}
			// Apart, since a daemon that does not answer must not hold up the second Ctrl-C.
			aborting = make(chan error, 1)
			go func() {
				aborting <- do(ctx, t, protocol.RunAbort, protocol.AbortRequest{Mutation: t.mutation(), Run: run})
			}()
		}
	}
}
