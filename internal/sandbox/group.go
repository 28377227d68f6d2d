package sandbox

import (
	"context"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/heddle-agent/heddle/internal/sandbox/jail"
)

// groupRunner runs each command as a process group, on systems with no
// namespaces. A process that leaves its group escapes being stopped.
type groupRunner struct {
	// wrap returns the program that confines a command. It may be nil.
	wrap func(*rules) []string

	closed   context.Context
	shutDown context.CancelFunc
	mu       sync.Mutex // orders new groups against close
	groups   sync.WaitGroup
	live     atomic.Int32
}

func newGroupRunner(wrap func(*rules) []string) *groupRunner {
	g := &groupRunner{wrap: wrap}
	g.closed, g.shutDown = context.WithCancel(context.Background())
	return g
}

func (g *groupRunner) standby(*rules) (string, bool) { return "", false }

func (g *groupRunner) renew(*rules) error { return nil }

func (g *groupRunner) alive() bool { return true }

func (g *groupRunner) empty() bool { return g.live.Load() == 0 }

func (g *groupRunner) close() {
	g.mu.Lock()
	g.shutDown()
	g.mu.Unlock()
	g.groups.Wait()
}

func (g *groupRunner) run(ctx context.Context, p process) (outcome, error) {
	program, err := jail.LookPath(p.argv[0], p.dir, p.env)
	if err != nil {
		return outcome{}, startError("start "+p.argv[0], err)
	}
	argv := slices.Concat([]string{program}, p.argv[1:])
	if g.wrap != nil {
		argv = append(g.wrap(p.rules), argv...)
	}
	cmd := &exec.Cmd{
		Path: argv[0], Args: argv, Env: append([]string{}, p.env...), Dir: p.dir,
		Stdin: p.stdio[0], Stdout: p.stdio[1], Stderr: p.stdio[2], SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	g.mu.Lock()
	if err = g.closed.Err(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		g.mu.Unlock()
		return outcome{}, startError("start "+p.argv[0], err)
	}
	stop, gone := make(chan struct{}), make(chan struct{})
	g.live.Add(1)
	g.groups.Go(func() {
		defer close(gone)
		defer g.live.Add(-1)
		g.tend(cmd.Process.Pid, stop)
	})
	g.mu.Unlock()
	if p.started != nil {
		p.started()
	}

	cancel := context.AfterFunc(ctx, func() { close(stop) })
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return outcome{}, err
	}
	o := outcome{status: cmd.ProcessState.Sys().(syscall.WaitStatus), stopped: !cancel() || g.closed.Err() != nil}
	if o.stopped {
		<-gone
	}
	o.leftovers = groupExists(cmd.Process.Pid)
	return o, nil
}

// tend ends a group when told to, and returns once it is empty.
func (g *groupRunner) tend(group int, stop <-chan struct{}) {
	// This shell outlives a killed Heddle, sees its input close, and kills the group.
	watchdog := exec.Command("/bin/sh", "-c", `read -r _ || kill -s KILL -- "-$0"`, strconv.Itoa(group))
	watchdog.Env, watchdog.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	if lifeline, err := watchdog.StdinPipe(); err == nil && watchdog.Start() == nil {
		defer func() {
			_, _ = lifeline.Write([]byte("\n"))
			_ = watchdog.Wait()
		}()
	}
	// A group's id may be used again once it is empty, and nothing tells when that is.
	for pause := 10 * time.Millisecond; groupExists(group); pause = min(2*pause, time.Second) {
		select {
		case <-time.After(pause):
			continue
		case <-stop:
		case <-g.closed.Done():
		}
		for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			_ = syscall.Kill(-group, sig)
			for deadline := time.Now().Add(time.Second); groupExists(group) && time.Now().Before(deadline); {
				time.Sleep(5 * time.Millisecond)
			}
		}
		return
	}
}

func groupExists(group int) bool { return syscall.Kill(-group, 0) == nil }
