package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/client"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func (sys System) forkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "fork [ID]", Short: "Copy a conversation into a new session, and print its id",
		Long:    "Copy a conversation into a new session, and print its id. No file changes.",
		Example: "  heddle sessions fork k3x9 --at 14",
	}
	at := cmd.Flags().Int64("at", 0, "keep up to entry `N`, as \"heddle sessions show\" numbers them")
	asJSON := addJSONFlag(cmd, "the new session as a JSON object")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error {
		if cmd.Flags().Changed("at") && *at < 1 {
			return usagef("entries are numbered from 1; leave out --at to keep them all")
		}
		fork, err := protocol.SessionFork.Call(ctx, t, protocol.ForkRequest{Mutation: t.mutation(), At: record.EntryID(*at)})
		if err != nil {
			return err
		} else if *asJSON {
			return jsonLines(sys.Stdout).Encode(fork)
		}
		if fork.Branch != "" {
			sys.say("the fork shares the worktree %s, which is removed with the last session that uses it", fork.Workspace)
		}
		return sys.done(sys.print(fork.ID), "to go on in the fork: heddle run --session %s PROMPT", fork.ID)
	})
}

func (sys System) diffCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "diff [ID]", Short: "Show what a session has done to files", Example: "  heddle sessions diff k3x9"}
	asJSON := addJSONFlag(cmd, "one JSON object, with the exact text")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error {
		changes, err := protocol.SessionDiff.Call(ctx, t, t.ref())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return jsonLines(sys.Stdout).Encode(changes)
		case len(changes.Files)+len(changes.Uncovered) == 0:
			sys.say("the session has changed no file")
		}
		return sys.print(transcript.Files(changes, true, false)...)
	})
}

type rewindFlags struct {
	protocol.RewindRequest
	dryRun, yes, json bool
}

func (sys System) rewindCommand() *cobra.Command {
	var f rewindFlags
	cmd := &cobra.Command{
		Use: "rewind [ID]", Short: "Take the conversation and the files back to an entry",
		Long: `Take the conversation and the files back to an entry: by default, to just before
the latest input. It shows what would change, and asks first. What a person or another
strand changed is kept, and a file in conflict is left alone. A rewind can be undone.`,
		Example: "  heddle sessions rewind\n  heddle sessions rewind k3x9 --to 14 --files --dry-run\n  heddle sessions rewind k3x9 --undo",
	}
	flags := cmd.Flags()
	to := flags.Int64("to", 0, "keep up to entry `N`, as \"heddle sessions show\" numbers them; 0 keeps none")
	flags.BoolVar(&f.Files, "files", false, "rewind the files, and not the conversation")
	flags.BoolVar(&f.Conversation, "conversation", false, "rewind the conversation, and not the files")
	flags.BoolVar(&f.Force, "force", false, "overwrite the files that are in conflict; what they hold is saved")
	flags.BoolVar(&f.Undo, "undo", false, "take back the latest rewind")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show what would change, with diffs")
	flags.BoolVar(&f.yes, "yes", false, "do not ask")
	flags.BoolVar(&f.json, "json", false, "print one JSON object")
	strand := addStrandFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("to", "undo")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error {
		if *to < 0 {
			return usagef("--to must be 0 or more")
		} else if !f.Files && !f.Conversation {
			f.Files, f.Conversation = true, true
		}
		f.StrandRef, f.To = t.strand(*strand), given(cmd, "to", record.EntryID(*to))
		return f.rewind(ctx, t)
	})
}

func (f rewindFlags) rewind(ctx context.Context, t target) error {
	plan, err := protocol.RewindPreview.Call(ctx, t, f.RewindRequest)
	if err != nil {
		return err
	}
	if plan.Refusal != "" && !f.dryRun {
		return protocol.CodeConflict.Errorf("%s", plan.Refusal)
	} else if plan.Refusal != "" {
		defer t.sys.say("%s", plan.Refusal)
	}
	lines := transcript.RewindPlan(f.RewindRequest, plan, f.dryRun)
	if transcript.LeavesConflicts(f.RewindRequest, plan) {
		lines = append(lines, "Files in conflict are left alone; --force overwrites them, and saves what they hold.")
	}
	switch {
	case f.json && f.dryRun:
		return jsonLines(t.sys.Stdout).Encode(plan)
	case !f.json:
		err = t.sys.print(lines...)
	case !f.yes:
		t.sys.say("%s", strings.Join(lines, "\n"))
	}
	if err == nil && !f.dryRun && !f.yes {
		err = t.sys.confirm("Rewind?")
	}
	if err != nil || f.dryRun {
		return err
	}

	did, err := client.Rewind(ctx, t, f.RewindRequest, plan)
	switch {
	case err != nil:
		return err
	case f.json:
		return jsonLines(t.sys.Stdout).Encode(did)
	case f.Undo:
		t.sys.say("%s", transcript.Rewound(f.RewindRequest, did))
	default:
		t.sys.say("rewound; to take that back: heddle sessions rewind %s --undo", t.id)
		if transcript.LeavesConflicts(f.RewindRequest, did) {
			t.sys.say("to overwrite the files in conflict: heddle sessions rewind %s --to %d --force%s", t.id, did.To, f.scope())
		}
	}
	return nil
}

// scope is the flags that say what is rewound.
func (f rewindFlags) scope() (flags string) {
	if !f.Conversation {
		flags = " --files"
	} else if !f.Files {
		flags = " --conversation"
	}
	if f.Strand != transcript.Main {
		flags += " --strand " + f.Strand
	}
	return flags
}
