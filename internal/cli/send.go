package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func addStrandFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("strand", transcript.Main, "act on the strand `NAME`")
}

func (sys System) sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "send ID TEXT", Short: "Steer a session's run, or start one, and do not wait", Args: cobra.MinimumNArgs(2),
		Long:    `Steer a session's run, or start one, and do not wait. A "-" adds standard input to the text.`,
		Example: "  heddle sessions send k3x9 \"leave the tests as they are\"\n  heddle sessions send k3x9 --queue \"then update the changelog\"",
	}
	queue := cmd.Flags().Bool("queue", false, "wait for the current run to end, and then start another")
	strand, asJSON := addStrandFlag(cmd), addJSONFlag(cmd, "one JSON object, which names the run")
	return sys.onSession(cmd, onDemand, func(ctx context.Context, t target, args []string) error {
		in, err := readTyped(args, sys.Stdin)
		if err != nil {
			return protocol.Invalid(err)
		}
		started, err := t.send(ctx, *strand, in, *queue)
		if err == nil && *asJSON {
			return jsonLines(sys.Stdout).Encode(started)
		}
		return sys.done(t.stalled(ctx, err), "sent; to follow: heddle sessions attach %s", t.id)
	})
}

// stalled tells a member, whose request has ended in err, if the session cannot act on it yet.
func (t target) stalled(ctx context.Context, err error) error {
	if err == nil && t.joined != "" {
		if state, _ := t.state(ctx); state.Session.Status == protocol.Waiting { // the request stands without it
			t.sys.say("it is stored, but the session waits: %s", state.Session.Problem)
		}
	}
	return err
}

func (t target) send(ctx context.Context, strand string, in record.Input, queue bool) (protocol.Started, error) {
	if err := t.lend(ctx); err != nil {
		return protocol.Started{}, err
	}
	req := protocol.SendRequest{StrandRef: t.strand(strand), Delivery: record.Steer, Input: in}
	if queue {
		req.Delivery = record.FollowUp
	}
	return protocol.InputSend.Call(ctx, t, req)
}

func (sys System) abortCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "abort ID", Short: "Stop the current run, and hold what is queued behind it",
		Example: "  heddle sessions abort k3x9",
	}
	strand := addStrandFlag(cmd)
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error { return t.abort(ctx, *strand) })
}

func (t target) abort(ctx context.Context, strand string) error {
	state, _ := t.state(ctx) // find reports any error
	s, err := t.find(ctx, strand)
	if err != nil || s.Open == "" {
		if transcript.Unfinished(state) {
			return t.sys.done(err, "nothing is running on %s, but other strands or jobs are, and may wake it; to end them all: heddle sessions stop %s", strand, t.id)
		}
		return t.sys.done(err, "nothing is running on %s", strand)
	}
	for _, other := range transcript.Outlasting(state.Strands, strand) {
		defer t.sys.say("the strand %s has a run too; --strand %[1]s aborts that, and `heddle sessions stop` all", other)
	}
	err = do(ctx, t, protocol.RunAbort, protocol.AbortRequest{Mutation: t.mutation(), Run: s.Open})
	if len(s.Queue) > 0 {
		return t.sys.done(err, "aborted; the queue is held, with %s, until the next input or: heddle sessions resume %s", transcript.Count(len(s.Queue), "input"), t.id)
	}
	return t.sys.done(err, "aborted")
}

func (sys System) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resume ID", Short: "Go on with an unfinished run or a held queue, and do not wait",
		Example: "  heddle sessions resume k3x9",
	}
	strand := addStrandFlag(cmd)
	return sys.onSession(cmd, onDemand, func(ctx context.Context, t target, _ []string) error { return t.resume(ctx, *strand) })
}

func (t target) resume(ctx context.Context, strand string) error {
	before, err := t.find(ctx, strand)
	if err == nil {
		err = t.lend(ctx)
	}
	if err != nil {
		return err
	}
	started, err := protocol.RunResume.Call(ctx, t, t.strand(strand))
	if started.Run == before.Last {
		return t.sys.done(err, "nothing is unfinished")
	}
	return t.sys.done(t.stalled(ctx, err), "resumed; to follow: heddle sessions attach %s", t.id)
}

// queued is an input and the strand that it waits on.
type queued struct {
	Strand string `json:"strand"`
	record.Queued
}

func (sys System) queueCommand() *cobra.Command {
	edit := &cobra.Command{
		Use: "edit ID NUMBER TEXT", Short: "Replace the text of an input of yours that is still queued", Args: cobra.MinimumNArgs(3),
		Example: `  heddle sessions queue edit k3x9 4 "update the README too"`,
	}
	withdraw := &cobra.Command{
		Use: "withdraw ID NUMBER", Short: "Remove an input that is still queued",
		Example: "  heddle sessions queue withdraw k3x9 4",
	}
	for _, cmd := range []*cobra.Command{edit, withdraw} {
		strand := addStrandFlag(cmd)
		sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, args []string) error {
			number, err := strconv.Atoi(args[0])
			if err != nil {
				return usagef("%q is not a number; `heddle sessions queue %s` shows them", args[0], t.id)
			}
			ref := protocol.QueuedRef{StrandRef: t.strand(*strand), Number: number}
			if cmd == withdraw {
				return do(ctx, t, protocol.InputWithdraw, ref)
			}
			text, err := readPrompt(args[1:], sys.Stdin)
			if err != nil {
				return protocol.Invalid(err)
			}
			return do(ctx, t, protocol.InputEdit, protocol.EditRequest{QueuedRef: ref, Text: text})
		})
	}
	return family("queue", "List, edit and withdraw queued inputs", sys.queueListCommand, edit, withdraw)
}

func (sys System) queueListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [ID]", Short: "List the inputs that wait their turn", Example: "  heddle sessions queue list k3x9"}
	return listing(sys, cmd, func(state protocol.State) (all []queued) {
		for _, s := range state.Strands {
			for _, q := range s.Queue {
				all = append(all, queued{s.Name, q})
			}
		}
		return all
	}, table[queued]{"nothing is queued", "NUMBER STRAND KIND AUTHOR TEXT", func(q queued) []string {
		kind := "steer"
		if q.Run != "" {
			kind = "follow-up"
		} else if q.Aside {
			kind = "aside"
		}
		return []string{fmt.Sprint(q.Number), q.Strand, kind, q.Input.Author, transcript.Queued(q.Queued)}
	}})
}

// listing makes cmd print a part of a session's state.
func listing[T any](sys System, cmd *cobra.Command, rows func(protocol.State) []T, how table[T]) *cobra.Command {
	asJSON := addJSONFlag(cmd, "one JSON array")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error {
		state, err := t.state(ctx)
		if err != nil {
			return err
		}
		return how.print(sys, rows(state), *asJSON)
	})
}
