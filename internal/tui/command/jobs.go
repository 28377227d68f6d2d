package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heddle-agent/heddle/internal/client"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

// A job's page has the end of its output.
const tailLines, tailBytes = 200, 64 << 10

func jobs(ctx context.Context, env Env, id string) (Result, error) {
	if id != "" {
		return showJob(ctx, env, id)
	}
	return live(ctx, Pick{
		Title:  "Jobs",
		Choose: func(ctx context.Context, id string) (Result, error) { return showJob(ctx, env, id) },
		Refresh: func(ctx context.Context) (items []Item, _ error) {
			state, err := env.state(ctx)
			for _, j := range slices.Backward(state.Jobs) {
				detail := j.ID + " · " + transcript.Line(j.Strand, width) + " · " + humanize.Time(j.Started)
				items = append(items, Item{ID: j.ID, Label: transcript.Line(j.Command, width), Detail: detail, Badge: transcript.JobStatus(j)})
			}
			return items, err
		},
	}, "The session has no jobs.")
}

func showJob(ctx context.Context, env Env, id string) (Result, error) {
	var last record.JobOutput
	var text string
	cut := false
	for out, err := range client.JobOutput(ctx, env.Conn, protocol.JobReadRequest{Ref: env.ref(), Job: id}) {
		if err != nil {
			return Result{}, err
		}
		all := text + out.Text
		last, text = out, tail(all)
		cut = cut || out.Skipped > 0 || len(text) < len(all)
	}
	if cut || last.More {
		text = fmt.Sprintf("[this is part of it; for more: heddle sessions jobs read %s %s]\n", env.Session, last.Job.ID) + text
	}
	page := &Page{
		Title: "Job " + last.Job.ID + ", " + transcript.JobStatus(last.Job),
		Text:  "$ " + transcript.Line(last.Job.Command, 10*width) + "\n\n" + transcript.Safe(cmp.Or(text, "(no output)")),
	}
	if last.Job.Status == record.JobRunning {
		env.offer(page, protocol.Observer, "r", "read again", func(ctx context.Context) (Result, error) { return showJob(ctx, env, id) })
		env.offer(page, protocol.Operator, "x", "kill", func(ctx context.Context) (Result, error) {
			before, err := client.KillJob(ctx, env.Conn, protocol.JobRef{Mutation: env.mutation(), Job: id})
			return notice("%s", transcript.Killed(id, before)).unless(err)
		})
	}
	return Result{Page: page}, nil
}

func tail(text string) string {
	lines := strings.SplitAfter(text[max(0, len(text)-tailBytes):], "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines-1):], "")
}
