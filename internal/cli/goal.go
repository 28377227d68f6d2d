package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

type goalFlags struct{ record.Aim }

func (f *goalFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Objective, "goal", "", "keep working until `TEXT` is true")
	flags.StringVar(&f.Check, "check", "", "the goal is not met unless `CMD` exits with 0, in the jail")
	flags.Int64Var(&f.Budget, "goal-tokens", 0, "stop the goal once it has spent `N` tokens")
}

// aim is nil if the flags ask for no goal. An unset shell variable must not come to mean none, or no check.
func (f *goalFlags) aim(cmd *cobra.Command) (*record.Aim, error) {
	switch given := cmd.Flags().Changed; {
	case !given("goal") && (given("check") || given("goal-tokens")):
		return nil, usagef(`--check and --goal-tokens need a goal, as in: --goal "tests pass" --check "go test ./..."`)
	case !given("goal"):
		return nil, nil
	case strings.TrimSpace(f.Objective) == "":
		return nil, usagef(`--goal is empty; say what must be true, as in: --goal "tests pass"`)
	case given("check") && strings.TrimSpace(f.Check) == "":
		return nil, usagef("--check is empty; give a command, or leave it out")
	case given("goal-tokens") && f.Budget <= 0:
		return nil, usagef("--goal-tokens must be 1 or more")
	}
	return &f.Aim, nil
}

// pursuit is the goal that a headless run answers for.
type pursuit struct {
	// set is one to begin with.
	set *record.Aim
	// id is empty if the run began with none.
	id string
}

// adopt takes on the session's goal if it is active, or if going on with no input resumes it.
func (p *pursuit) adopt(g *record.Goal, resuming bool, last *record.Outcome) {
	if p.id == "" && g != nil && (g.Status == record.GoalActive || resuming && last != nil && g.Run == last.Run) {
		p.id = g.ID
	}
}

// hold lets a run count as completed only if its goal is met, and returns that goal.
func (p *pursuit) hold(o *record.Outcome, now protocol.State) *record.Goal {
	g, why := now.Goal, ""
	switch {
	case p.id == "" && (g == nil || g.Run != o.Run):
		return nil
	case now.Session.ID == "":
		why = "the session could not be read, so nobody knows whether the goal is met; see `heddle sessions goal`"
	case g == nil || p.id != "" && g.ID != p.id:
		g, why = nil, "the goal was not met: it was cleared or replaced"
	case g.Status == record.GoalActive:
		why = "the goal is not met yet, and goes on in another run"
	case g.Status != record.GoalMet:
		why = "the goal was not met: " + g.Reason
	}
	if why != "" && o.Status == record.Completed {
		o.Status, o.Reason = record.Limited, why
	}
	return g
}

func (sys System) goalCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "goal [ID]", Short: "Show, set, pause, resume or clear a session's goal", Example: "  heddle sessions goal k3x9\n  heddle sessions goal pause k3x9"}
	asJSON := addJSONFlag(cmd, "one JSON object, or null")
	resume := &cobra.Command{Use: "resume ID", Short: "Go on with a goal that is paused or stopped, and do not wait", Example: "  heddle sessions goal resume k3x9"}
	pause := sys.dropGoalCommand("pause", "Let the run end at its next answer, with the goal unjudged", protocol.GoalPause, "paused any active goal of")
	drop := sys.dropGoalCommand("clear", "Remove the goal", protocol.GoalClear, "cleared the goal of")
	cmd.AddCommand(sys.setGoalCommand(), pause, drop, sys.onSession(resume, onDemand, func(ctx context.Context, t target, _ []string) error {
		if err := t.lend(ctx); err != nil {
			return err
		}
		g, err := protocol.GoalResume.Call(ctx, t, t.mutation())
		return sys.done(t.stalled(ctx, err), "the goal is %s; to follow: heddle sessions attach %s", g.Status, t.id)
	}))
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error {
		switch state, err := t.state(ctx); {
		case err != nil:
			return err
		case *asJSON:
			return jsonLines(sys.Stdout).Encode(state.Goal)
		case state.Goal == nil:
			return sys.done(nil, "no goal; set one with `heddle run --goal TEXT`")
		default:
			return sys.print(transcript.Goal(*state.Goal)...)
		}
	})
}

// dropGoalCommand makes a request that ends the pursuit of a goal, and stops no work.
func (sys System) dropGoalCommand(name, short string, method protocol.Method[protocol.Mutation, protocol.None], done string) *cobra.Command {
	cmd := &cobra.Command{Use: name + " ID", Short: short, Example: "  heddle sessions goal " + name + " k3x9"}
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error {
		err := do(ctx, t, method, t.mutation())
		if state, _ := t.state(ctx); transcript.Unfinished(state) { // the request stands without it
			return sys.done(err, "%s %s; the work under way goes on until it answers, and to end it now: heddle sessions stop %[2]s", done, t.id)
		}
		return sys.done(err, "%s %s", done, t.id)
	})
}

func (sys System) setGoalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set ID", Short: "Set a session to work on a goal, and do not wait",
		Example: `  heddle sessions goal set k3x9 --goal "tests pass" --check "go test ./..."`,
	}
	var f goalFlags
	var aim *record.Aim
	f.addTo(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if aim, err = f.aim(cmd); aim == nil && err == nil {
			err = usagef(`say what must be true, as in: --goal "tests pass"`)
		}
		return err
	}
	return sys.onSession(cmd, onDemand, func(ctx context.Context, t target, _ []string) error {
		if err := t.lend(ctx); err != nil {
			return err
		}
		err := do(ctx, t, protocol.GoalSet, protocol.GoalRequest{Mutation: t.mutation(), Aim: *aim})
		return sys.done(t.stalled(ctx, err), "the goal is set; to follow: heddle sessions attach %s", t.id)
	})
}
