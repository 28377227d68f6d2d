package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/workspace/internal/clip"
)

const maxScript = 128 << 10

// Run implements [Workspace].
func (l *Local) Run(ctx context.Context, command Command, streams Streams) (out Output, err error) {
	switch {
	case strings.TrimSpace(command.Script) == "":
		return out, errors.New("the command is empty")
	case len(command.Script) > maxScript:
		return out, fmt.Errorf("the command has %d bytes, and the limit is %d; write it to a file and run that", len(command.Script), maxScript)
	}
	dir := l.config.Root
	if command.Dir != "" {
		f, err := l.openDirectory(command.Dir)
		if err != nil {
			return out, err
		}
		f.Close()
		dir, out.Guidance = f.path, l.nestedGuidance(f.path)
	}

	limited := ctx
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, command.Timeout)
		defer cancel()
	}
	kept := &clip.Output{Blobs: l.blobs}
	var output io.Writer = kept
	if streams.Progress != nil {
		output = io.MultiWriter(kept, &clip.Live{Show: streams.Progress})
	}
	exit, err := l.shell(limited, sandbox.Script{Text: command.Script, Dir: dir, Output: output})
	out.Text, out.Saved = kept.Finish()
	if err != nil {
		return Output{}, err
	}

	out.Code, out.Signal, out.Notices = exit.Code, exit.Signal, exit.Notices
	out.Interrupted = exit.Stopped && ctx.Err() != nil
	out.TimedOut = exit.Stopped && !out.Interrupted
	// Git exits 0 when only its update of the configuration was refused.
	if exit.Code != 0 || strings.Contains(out.Text, "update of config-file failed") {
		if denial := l.sandbox.Explain(out.Text); denial != "" {
			out.Notices = append(out.Notices, denial)
		}
	}
	return out, nil
}

func (l *Local) shell(ctx context.Context, script sandbox.Script) (sandbox.Exit, error) {
	if l.config.Redact != nil {
		redacted := l.config.Redact(script.Output)
		defer redacted.Close()
		script.Output = redacted
	}
	return l.sandbox.Shell(ctx, script)
}

func (l *Local) openDirectory(path string) (opened, error) {
	f, err := l.open(path)
	if err == nil && !f.info.IsDir() {
		f.Close()
		err = fmt.Errorf("%s is a file; give a directory", f.name)
	}
	return f, err
}
