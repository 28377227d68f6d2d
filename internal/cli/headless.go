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
	// input is nil to finish what the session left unfinished.
	input *record.Input
	view  view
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
	h.view.opened(session.Opened, h.input == nil)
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

func (h headless) follow(ctx context.Context, session *client.Session, signals <-chan os.Signal) (_ record.Outcome, err error) {
	var run record.RunID
	if h.input == nil {
		run, err = session.Resume(ctx)
	} else {
		// A steer, so that it joins an interrupted run, behind the results that that one owes.
		run, err = session.Send(ctx, record.Steer, *h.input)
	}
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
