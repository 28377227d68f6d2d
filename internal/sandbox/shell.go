package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

// Most of a short command's time is bash starting up. So a shell takes its script
// from standard input, and the next one is started while the model thinks. The NUL
// that ends a script keeps half of one from ever running.
const awaitScript = `IFS= read -r -d '' BASH_EXECUTION_STRING || exit; SECONDS=0; eval -- "$BASH_EXECUTION_STRING"`

// A shell takes about shellStart to start, and waits at most longestDelay to do so.
const (
	shellStart   = 4 * time.Millisecond
	longestDelay = 50 * time.Millisecond
)

// Script is text for bash, with the fields of a [Command].
type Script struct {
	Text   string
	Dir    string
	Output io.Writer
}

// Shell runs a script as [Sandbox.Run] runs a program. Meanwhile git passes
// over the tracked files that are hidden.
func (s *Sandbox) Shell(ctx context.Context, script Script) (Exit, error) {
	if strings.ContainsRune(script.Text+script.Dir, 0) {
		return Exit{}, errNUL
	}
	var notices []string
	exit, err := s.guarded(ctx, Command{Argv: []string{"bash", "-c", awaitScript}, Dir: script.Dir}, func(r runner, p process) (outcome, func() error, error) {
		s.skipper.begin(jailedGit{r, p})
		defer func() { notices = s.skipper.end() }()
		sh := s.spare.take(r, p)
		if sh == nil {
			var err error
			if sh, err = startShell(r, p); err != nil {
				return outcome{}, func() error { return nil }, err
			}
		}
		sh.give(script.Text+"\n\x00", cmp.Or(script.Output, io.Discard))
		defer context.AfterFunc(ctx, sh.stop)()
		// BASH_ENV names code that a shell runs at once, which must wait for a command.
		if <-sh.exited; sh.err == nil && p.dir == s.policy.Root && s.environ()["BASH_ENV"] == "" {
			s.spare.plan(r, p)
		}
		return sh.outcome, sh.streams.finish, sh.err
	})
	exit.Notices = append(exit.Notices, notices...)
	return exit, err
}

// shell is a bash that waits for a script.
type shell struct {
	input   *os.File
	streams *streams
	stop    context.CancelFunc

	// output is set before given is closed.
	given  chan struct{}
	output io.Writer
	// outcome and err are set before exited is closed.
	exited  chan struct{}
	outcome outcome
	err     error
}

func startShell(r runner, p process) (*shell, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("sandbox: connect to bash: %w", err)
	}
	sh := &shell{input: input, given: make(chan struct{}), exited: make(chan struct{})}
	if sh.streams, err = connect(Command{Stdin: stdin, Output: sh}); err != nil {
		return nil, errors.Join(fmt.Errorf("sandbox: connect to bash: %w", err), stdin.Close(), input.Close())
	}
	sh.streams.ours, p.stdio = append(sh.streams.ours, stdin), sh.streams.child
	ctx, stop := context.WithCancel(context.Background())
	sh.stop = stop
	go func() {
		defer close(sh.exited)
		defer stop()
		sh.outcome, sh.err = r.run(ctx, p)
	}()
	return sh, nil
}

// Write holds back what a shell says as it starts, until someone is there to read it.
func (sh *shell) Write(b []byte) (int, error) {
	<-sh.given
	return sh.output.Write(b)
}

func (sh *shell) give(script string, output io.Writer) {
	sh.output = output
	close(sh.given)
	go func() {
		defer sh.input.Close()
		_, _ = sh.input.WriteString(script) // if the shell has died, its outcome says so
	}()
}

// dismiss ends a shell that has had no script.
func (sh *shell) dismiss() {
	sh.give("", io.Discard)
	sh.stop()
	<-sh.exited
	_ = sh.streams.finish() // only a writer can fail it
}

// spare is a shell started ahead of its script, in the workspace's root.
type spare struct {
	// mu is held while the shell starts, so that whoever wants it waits.
	mu     sync.Mutex
	shell  *shell
	setup  shellSetup
	closed bool

	// due will start the shell.
	due *time.Timer
	// ended is when the last script did, and pause how long it came after the one before.
	ended time.Time
	pause time.Duration
}

// shellSetup is all that is fixed when a shell starts.
type shellSetup struct {
	runner    runner
	rules     *rules
	dir, view string
}

// plan starts a shell a quarter of the way through a pause like the last. Starting it at once
// would compete with storing and sending the result that has just come.
func (s *spare) plan(r runner, p process) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
	s.ended = time.Now()
	var due *time.Timer
	due = time.AfterFunc(min((s.pause-shellStart)/4, longestDelay), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if view, ok := r.standby(p.rules); ok && s.due == due && s.shell == nil && !s.closed {
			s.setup = shellSetup{r, p.rules, p.dir, view}
			s.shell, _ = startShell(r, p) // the command that needs it will try again, and report
		}
	})
	s.due = due
}

func (s *spare) cancel() {
	if s.due != nil {
		s.due.Stop()
		s.due = nil
	}
}

// take returns the spare, if it is just what starting a shell now would give.
func (s *spare) take(r runner, p process) *shell {
	s.mu.Lock()
	sh, setup := s.shell, s.setup
	s.cancel()
	if s.shell = nil; !s.ended.IsZero() {
		s.pause = time.Since(s.ended)
	}
	s.mu.Unlock()
	if sh == nil {
		return nil
	}
	select {
	case <-sh.exited:
	default:
		if view, _ := r.standby(p.rules); setup == (shellSetup{r, p.rules, p.dir, view}) {
			return sh
		}
	}
	sh.dismiss()
	return nil
}

func (s *spare) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
	if s.closed = true; s.shell != nil {
		s.shell.dismiss()
		s.shell = nil
	}
}
