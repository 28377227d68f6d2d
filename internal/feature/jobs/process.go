package jobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// process is a command that is a job, or may become one.
type process struct {
	command workspace.Command
	started time.Time
	ctx     context.Context
	cancel  context.CancelFunc
	log     logWriter

	// A background command reads stdin, and input is its other end. Unlike an
	// io.Pipe, these have deadlines. writing admits one writer at a time.
	stdin, input net.Conn
	writing      chan struct{}

	// exited is closed once out and err are set.
	exited chan struct{}
	out    workspace.Output
	err    error
	// finish is the caller's last word on a job's output, and is set before that too.
	finish func(workspace.Output) workspace.Output

	// A job has an id, and recorded is closed once its end is in the ledger.
	id       string
	recorded chan struct{}
}

// newProcess takes only the values of ctx, since a job outlives it.
func newProcess(ctx context.Context, command workspace.Command) *process {
	p := &process{command: command, started: time.Now(), exited: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if command.Job.Background {
		p.stdin, p.input = net.Pipe()
		p.writing = make(chan struct{}, 1)
	}
	return p
}

func (p *process) run(w workspace.Workspace, streams workspace.Streams) {
	defer close(p.exited)
	defer func() {
		// This goroutine is out of the engine's sight, and a panic here would end every session.
		if v := recover(); v != nil {
			p.err = fmt.Errorf("the workspace panicked: %v", v)
		}
	}()
	p.finish = streams.Finish
	if streams.Output == nil {
		streams.Output = &p.log
	} else {
		streams.Output = io.MultiWriter(&p.log, streams.Output)
	}
	if p.stdin != nil {
		streams.Input = p.stdin
		defer p.stdin.Close()
	}
	p.out, p.err = w.Run(p.ctx, p.command, streams)
}

// abandon ends a command that is not a job, and returns what it had done.
func (p *process) abandon() (workspace.Output, error) {
	p.cancel()
	<-p.exited
	return p.out, p.err
}

// privileged reports whether the command has a right that only a person can give.
func (p *process) privileged() bool {
	return slices.ContainsFunc(p.command.Rights, func(r record.Right) bool { return r.Guarded || r.Kind == record.RightUnjailed })
}

func (p *process) write(ctx context.Context, text string, closeInput bool) error {
	if p.input == nil {
		return ErrNoInput
	}
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if text != "" {
		n, err := p.send(ctx, text)
		switch {
		case errors.Is(err, io.ErrClosedPipe) && isClosed(p.exited):
			return ErrEnded
		case errors.Is(err, io.ErrClosedPipe):
			return ErrNoInput
		case err != nil:
			return fmt.Errorf("%w; %d of the %d bytes were sent", context.Cause(ctx), n, len(text))
		}
	}
	if closeInput {
		return p.input.Close()
	}
	return nil
}

// send writes until ctx ends, and leaves no deadline behind for the next writer.
func (p *process) send(ctx context.Context, text string) (int, error) {
	expired := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = p.input.SetWriteDeadline(time.Now()) // fails only if closed, which also ends the write
		close(expired)
	})
	defer func() {
		if !stop() {
			<-expired
			_ = p.input.SetWriteDeadline(time.Time{})
		}
	}()
	return io.WriteString(p.input, text)
}
