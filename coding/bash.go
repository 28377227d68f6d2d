package coding

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

//go:embed bash.md
var bashDescription string

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 30 * time.Minute
)

type bashArgs struct {
	Command   string `json:"command"`
	TimeoutMS int64  `json:"timeout_ms,omitempty" jsonschema:"Default 120000, at most 1800000"`
	Cwd       string `json:"cwd,omitempty" jsonschema:"Directory to run in"`
}

func (a bashArgs) timeout() time.Duration {
	if a.TimeoutMS <= 0 {
		return defaultTimeout
	}
	return time.Duration(min(a.TimeoutMS, maxTimeout.Milliseconds())) * time.Millisecond
}

// CommandDetails is the [tool.Result.Details] of bash.
type CommandDetails struct {
	ExitCode int    `json:"exit_code"`
	Signal   string `json:"signal,omitempty"`
	TimedOut bool   `json:"timed_out,omitempty"`
	// Saved is the file that holds output too long to show.
	Saved string `json:"saved,omitempty"`
	// Notices are the sandbox's, for the user: a denial, or a file that it quarantined.
	Notices []string `json:"notices,omitempty"`
}

func (f *feature) bash() tool.Tool {
	t := define(f, "bash", bashDescription, func(ctx context.Context, call tool.Call, in bashArgs) (reply, error) {
		command := workspace.Command{Key: call.Key, Script: in.Command, Dir: in.Cwd, Timeout: in.timeout()}
		output, err := f.workspace.Run(ctx, command, workspace.Streams{Progress: call.Progress})
		return commandReply(output, command.Timeout), err
	}, tool.Exclusive)
	t.Recover = recovery(f, func(_ tool.Call, in bashArgs, outcome workspace.Outcome) (reply, error) {
		return commandReply(*outcome.Output, in.timeout()), nil
	})
	return t
}

func commandReply(output workspace.Output, timeout time.Duration) reply {
	var failure string
	switch {
	case output.TimedOut:
		failure = fmt.Sprintf("[timed out after %v and was stopped; raise timeout_ms, or run it with & and redirect its output]", timeout)
	case output.Interrupted:
		failure = "[interrupted before it finished]"
	case output.Signal != "":
		failure = fmt.Sprintf("[ended by signal: %s]", output.Signal)
	case output.Code != 0:
		failure = fmt.Sprintf("[exit code %d]", output.Code)
	}
	lines := []string{strings.TrimSuffix(output.Text, "\n")}
	if strings.TrimSpace(output.Text) == "" {
		lines[0] = "(no output)"
	}
	if failure != "" {
		lines = append(lines, failure)
	}
	return reply{
		text:     strings.Join(append(lines, output.Notices...), "\n"),
		failed:   failure != "",
		details:  CommandDetails{output.Code, output.Signal, output.TimedOut, output.Saved, output.Notices},
		guidance: output.Guidance,
	}
}
