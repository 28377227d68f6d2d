package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/client"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func (sys System) jobsCommand() *cobra.Command {
	kill := sys.onSession(&cobra.Command{
		Use: "kill ID JOB", Short: "End a job, and all that it started", Example: "  heddle sessions jobs kill k3x9 JOB",
	}, ifRunning, func(ctx context.Context, t target, args []string) error {
		before, err := client.KillJob(ctx, t, protocol.JobRef{Mutation: t.mutation(), Job: args[0]})
		return sys.done(err, "%s", transcript.Killed(args[0], before))
	})
	return family("jobs", "List, read, write to and kill background jobs", sys.jobsListCommand, sys.jobReadCommand(), sys.jobWriteCommand(), kill)
}

func (sys System) jobsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [ID]", Short: "List the jobs that are running, and the latest that have ended", Example: "  heddle sessions jobs list k3x9"}
	return listing(sys, cmd, func(s protocol.State) []record.Job { return s.Jobs },
		table[record.Job]{"no jobs", "JOB STRAND STARTED STATUS COMMAND", func(j record.Job) []string {
			return []string{j.ID, j.Strand, humanize.Time(j.Started), transcript.JobStatus(j), transcript.Line(j.Command, 80)}
		}})
}

func (sys System) jobReadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "read ID JOB", Short: "Print what a job has printed so far",
		Example: "  heddle sessions jobs read k3x9 JOB\n  heddle sessions jobs read k3x9 JOB --cursor 4096",
	}
	cursor := cmd.Flags().Int64("cursor", 0, "start at `N`, where an earlier read ended")
	asJSON := addJSONFlag(cmd, "one page, as a JSON object with the next cursor")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, args []string) error {
		var last record.JobOutput
		for out, err := range client.JobOutput(ctx, t, protocol.JobReadRequest{Ref: t.ref(), Job: args[0], Cursor: *cursor}) {
			if err != nil {
				return err
			} else if *asJSON {
				return jsonLines(sys.Stdout).Encode(out)
			} else if out.Skipped > 0 {
				sys.say("%s here are no longer kept", transcript.Count(out.Skipped, "byte"))
			}
			if _, err := fmt.Fprint(sys.Stdout, transcript.Safe(out.Text)); err != nil {
				return err
			}
			last = out
		}
		return sys.done(nil, "%s; to read on from here: --cursor %d", transcript.JobStatus(last.Job), last.Cursor)
	})
}

func (sys System) jobWriteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "write ID JOB [TEXT]", Short: "Write a line to a job's standard input", Args: cobra.MinimumNArgs(2),
		Long:    `Write a line to a job's standard input. A TEXT of "-" passes on your own, as it is.`,
		Example: "  heddle sessions jobs write k3x9 JOB yes\n  heddle sessions jobs write k3x9 JOB --close",
	}
	closing := cmd.Flags().Bool("close", false, "then end the job's input")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, args []string) (err error) {
		req := protocol.JobWriteRequest{JobRef: protocol.JobRef{Mutation: t.mutation(), Job: args[0]}, Close: *closing}
		switch text := strings.Join(args[1:], " "); {
		case text == "-":
			if req.Text, err = readText(sys.Stdin, maxStdin); err != nil {
				return usagef("standard input: %v", err)
			}
		case len(args) > 1:
			req.Text = text + "\n"
		case !req.Close:
			return usagef("give the text to write, or --close")
		}
		return do(ctx, t, protocol.JobWrite, req)
	})
}
