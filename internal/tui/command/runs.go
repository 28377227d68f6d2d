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
	return Result{Notice: "Compacting the history…"}.unless(err)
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
			lines = append(lines, fmt.Sprintf("%-14s %7d  %s", share.Name, tokens, strings.Repeat("█", min(bar, max(1, bar*tokens/c.Used)))))
		}
	}
	if c.Threshold > 0 {
		lines = append(lines, "", fmt.Sprintf("The history is compacted at %d, or by /compact.", c.Threshold))
	}
	return Result{Page: &Page{Title: "Context", Text: strings.Join(lines, "\n")}}, nil
}

func cost(ctx context.Context, env Env, _ string) (Result, error) {
	state, err := env.state(ctx)
	total := "This session: " + transcript.Spending(state.Session.Totals)
	if len(state.Strands) < 2 {
		return Result{Notice: total}.unless(err)
	}
	lines := []string{total, ""}
	for _, s := range state.Strands {
		lines = append(lines, transcript.Line(s.Name, width)+": "+transcript.Spending(s.Totals))
	}
	return Result{Page: &Page{Title: "Cost", Text: strings.Join(lines, "\n")}}, nil
}
