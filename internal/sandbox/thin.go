package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const searchOnly = os.O_RDONLY

// Errors that callers tell apart.
var (
	ErrUnavailable = errors.New("the sandbox is unavailable")
	ErrDenied      = errors.New("denied by the sandbox")
)

// Access is what a file operation wants to do.
type Access int

// The kinds of access.
const (
	Read Access = iota
	Write
)

// Command is a program to run.
type Command struct {
	Argv           []string
	Dir            string
	Env            []string
	Stdin          *os.File
	Output, Stderr io.Writer
}

// Exit is how a command ended.
type Exit struct {
	Code    int
	Signal  string
	Stopped bool
	Notices []string
}

// Finding is the result of trying one guarantee.
type Finding struct {
	Name           string
	OK             bool
	Detail, Remedy string
}

// Sandbox holds one workspace's policy. It does not confine commands yet.
type Sandbox struct{ cfg Config }

// Open computes the policy.
func Open(cfg Config) (*Sandbox, error) { return &Sandbox{cfg}, nil }

// Warm starts the jail in the background.
func (s *Sandbox) Warm() {}

// Check waits for the jail.
func (s *Sandbox) Check(context.Context) error { return nil }

// Close ends every process.
func (s *Sandbox) Close() error { return nil }

// Explain describes a denial in a failed command's output.
func (s *Sandbox) Explain(string) string { return "" }

// Hidden reports whether a resolved name cannot be read.
func (s *Sandbox) Hidden(name string) bool {
	under := func(dir string) bool { return dir != "" && strings.HasPrefix(name+"/", dir+"/") }
	return under(s.cfg.State) && !under(s.cfg.Blobs) && !under(s.cfg.Root)
}

// Resolve admits a path.
func (s *Sandbox) Resolve(path string, access Access) (Path, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.cfg.Root, path)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if s.Hidden(path) || access == Write && !strings.HasPrefix(path, s.cfg.Root+"/") {
		return Path{}, fmt.Errorf("%w: %s", ErrDenied, path)
	}
	return Path{path, path}, nil
}

// Run runs a command.
func (s *Sandbox) Run(ctx context.Context, c Command) (Exit, error) {
	cmd := exec.CommandContext(ctx, c.Argv[0], c.Argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, c.Output, c.Stderr
	cmd.Env = append(append([]string{}, s.cfg.Environ...), c.Env...)
	if !filepath.IsAbs(c.Dir) {
		cmd.Dir = filepath.Join(s.cfg.Root, c.Dir)
	}
	if c.Stderr == nil {
		cmd.Stderr = c.Output
	}
	if c.Stdin != nil {
		cmd.Stdin = c.Stdin
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 50 * time.Millisecond
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Exit{}, err
	}
	return Exit{Code: cmd.ProcessState.ExitCode(), Stopped: ctx.Err() != nil}, nil
}

// Probe tries each guarantee.
func Probe(context.Context, Config) []Finding {
	return []Finding{{Name: "jail", Detail: "commands are not confined yet"}}
}
