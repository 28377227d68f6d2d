package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func resume(ctx context.Context, env Env, _ string) (Result, error) {
	nothing := Result{Notice: "Nothing is unfinished here; /sessions opens another session."}
	before, err := env.strand(ctx)
	if err != nil || before.Open == "" && before.Last == "" && before.Queued == 0 {
		return nothing.unless(err)
	} else if err := env.lend(ctx); err != nil {
		return Result{}, err
	}
	started, err := protocol.RunResume.Call(ctx, env.Conn, env.strandRef())
	if started.Run == before.Last {
		return nothing.unless(err)
	}
	return Result{}, err
}

func stop(_ context.Context, env Env, _ string) (Result, error) {
	page := &Page{Title: "Stop", Text: "This aborts the runs of every strand, ends the session's jobs, and cancels the schedules that are not configured."}
	env.offer(page, protocol.Operator, "x", "stop them all", func(ctx context.Context) (Result, error) {
		_, err := protocol.SessionStop.Call(ctx, env.Conn, env.mutation())
		return notice("The session is stopped.").unless(err)
	})
	return Result{Page: page}, nil
}

func compact(ctx context.Context, env Env, _ string) (Result, error) {
	strand, err := env.strand(ctx)
	if err != nil || strand.Leaf == 0 {
		return Result{Notice: "There is nothing to compact yet."}.unless(err)
	} else if err := env.lend(ctx); err != nil {
		return Result{}, err
	}
	if _, err = protocol.RunCompact.Call(ctx, env.Conn, env.strandRef()); strand.Open != "" {
		return Result{Notice: "The history will be compacted before the run's next request."}.unless(err)
	}
	return Result{}, err
}

func showContext(ctx context.Context, env Env, _ string) (Result, error) {
	c, err := protocol.SessionContext.Call(ctx, env.Conn, protocol.ContextRequest{Ref: env.ref(), Strand: env.Strand})
	if err != nil || c.Used == 0 {
		return notice("The context is %s.", transcript.Context(c)).unless(err)
	}
	const bar = 30
	lines := []string{"The model reads " + transcript.Context(record.Context{Used: c.Used, Window: c.Window}) + ".", ""}
	for _, share := range c.Breakdown.Shares() {
		if tokens := *share.Tokens; tokens > 0 {
			lines = append(lines, fmt.Sprintf("%-14s %9s  %s", share.Name, transcript.Number(tokens), strings.Repeat("█", min(bar, max(1, bar*tokens/c.Used)))))
		}
	}
	if c.Threshold > 0 {
		lines = append(lines, "", fmt.Sprintf("The history is compacted at %s, or by /compact.", transcript.Number(c.Threshold)))
	}
	return Result{Page: &Page{Title: "Context", Text: strings.Join(lines, "\n")}}, nil
}
