package machine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

const (
	// Long enough to unlock a password manager.
	runLimit    = time.Minute
	outputLimit = 1 << 20
	// An agent that the program leaves running may keep its output open.
	pipeGrace = 100 * time.Millisecond
	notFound  = 127
)

// Ask runs a shell script in the model's environment, with args as "$1" and so
// on, and decodes the JSON that it prints. No error holds any of its output.
func Ask[T any](ctx context.Context, c model.Config, script string, args ...string) (answer T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, runLimit, fmt.Errorf("it did not finish in %s", runLimit))
	defer cancel()
	var out output
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "sh"}, args...)...)
	// Not the workspace, whose files a model writes.
	cmd.Dir = cmp.Or(wire.Env(c)("HOME"), "/")
	cmd.Env, cmd.Stdout, cmd.WaitDelay = environ(c), &out, pipeGrace
	// With no terminal, a prompt fails rather than hangs.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return answer, context.Cause(ctx)
	case len(out) > outputLimit:
		return answer, errors.New("it printed too much")
	case cmd.ProcessState.ExitCode() == notFound:
		return answer, errors.New("it is not on the PATH")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return answer, err
	case json.Unmarshal(out, &answer) != nil:
		return answer, errors.New("it did not print the expected JSON")
	}
	return answer, nil
}

func environ(c model.Config) []string {
	switch {
	case c.Environ != nil:
		return c.Environ
	case c.Getenv == nil:
		return os.Environ()
	}
	known := []string{}
	for _, name := range []string{"PATH", "HOME", "AZURE_CONFIG_DIR", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"} {
		if value := c.Getenv(name); value != "" {
			known = append(known, name+"="+value)
		}
	}
	return known
}

type output []byte

func (o *output) Write(p []byte) (int, error) {
	if *o = append(*o, p...); len(*o) > outputLimit {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}
