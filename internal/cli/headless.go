package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/heddle-agent/heddle/internal/client"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// errInterrupted is a signal that left the run open.
var errInterrupted = errors.New("interrupted")

// headless takes one run from its input to its end.
type headless struct {
	sys    System
	client *client.Client
	open   protocol.OpenRequest
	// send is nil to finish what the session left unfinished.
	send *protocol.SendRequest
	// compact comes before the input or, on an idle session with none, in place of going on.
	compact bool
	// needsJail refuses to start without one, where otherwise only commands would fail.
	needsJail bool
	view      view
}

func (h headless) run(ctx context.Context) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	defer signal.Stop(signals)

	session, err := h.client.Attach(ctx, h.open)
	if err != nil {
		return h.view.fail("", err)
	}
	h.view.opened(session.Opened, h.send == nil && !h.compact)
	outcome, err := h.follow(ctx, session, signals)
	// From here a signal ends the process at once, which loses nothing.
	signal.Stop(signals)
	if closeErr := session.Close(ctx); closeErr != nil && err == nil {
		h.view.warn(closeErr.Error())
	}
	if err != nil {
		return h.view.fail(session.ID, err)
	}
	if err := h.view.ended(session.ID, outcome); err != nil {
		return err
	}
	switch outcome.Status {
	case record.Completed:
		return nil
	case record.Aborted:
		return exit(exitInterrupted)
	}
	return exit(exitFailed)
}

func (h headless) start(ctx context.Context, session *client.Session) (run record.RunID, err error) {
	if h.needsJail {
		err = session.CheckJail(ctx)
	}
	if err == nil && h.compact {
		run, err = session.Compact(ctx)
	}
	switch {
	case err != nil:
	case h.send != nil:
		// A steer, so that it joins an interrupted run, behind the results that that one owes.
		h.send.Delivery = record.Steer
		return session.Send(ctx, *h.send)
	case !h.compact:
		return session.Resume(ctx)
	}
	return run, err
}

func (h headless) follow(ctx context.Context, session *client.Session, signals <-chan os.Signal) (record.Outcome, error) {
	run, err := h.start(ctx, session)
	if err != nil {
		return record.Outcome{}, err
	}

	var checking, watching sync.WaitGroup
	checking.Go(func() {
		if err := session.CheckJail(ctx); err != nil {
			h.view.warn(err.Error())
		}
	})
	defer checking.Wait()

	following, leave := context.WithCancelCause(ctx)
	watching.Go(func() { leave(h.obey(following, session, run, signals)) })
	defer watching.Wait()
	defer leave(nil)

	outcome, err := session.Follow(following, run, h.view.previews(), h.view.event)
	if err != nil && following.Err() != nil {
		err = context.Cause(following)
	}
	return outcome, err
}

// obey aborts the run at the first Ctrl-C. A second, or any other signal, means
// leaving with the run as it is.
func (h headless) obey(ctx context.Context, session *client.Session, run record.RunID, signals <-chan os.Signal) error {
	for aborted := false; ; aborted = true {
		select {
		case <-ctx.Done():
			return nil
		case sig := <-signals:
			if sig != os.Interrupt || aborted {
				return errInterrupted
			}
		}
		if err := session.Abort(ctx, run); err != nil {
			return err
		}
	}
}
