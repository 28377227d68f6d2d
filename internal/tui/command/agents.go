package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func agents(ctx context.Context, env Env, name string) (Result, error) {
	if name != "" {
		return showAgent(ctx, env, name)
	}
	return live(ctx, Pick{
		Title: "Agents", Start: env.Strand,
		Choose: func(ctx context.Context, name string) (Result, error) { return showAgent(ctx, env, name) },
		Refresh: func(ctx context.Context) (items []Item, _ error) {
			state, err := env.state(ctx)
			for _, a := range slices.Backward(state.Agents) {
				detail := transcript.Line(a.Name, width) + " · " + transcript.Cost(a.Totals) + " · " + humanize.Time(a.Started)
				label := transcript.LabelOf(state, a.Name)
				label.Title = cmp.Or(label.Title, transcript.Line(a.Purpose, width))
				items = append(items, Item{a.Name, transcript.Label(label), detail, transcript.AgentStatus(a), a.Name == env.Strand})
			}
			return items, err
		},
	}, "The session has no subagents. The model starts them; ask it to.")
}

func showAgent(ctx context.Context, env Env, name string) (Result, error) {
	state, err := env.state(ctx)
	i := slices.IndexFunc(state.Agents, func(a record.Agent) bool { return strings.EqualFold(a.Name, name) })
	if i < 0 {
		return Result{}, cmp.Or(err, fmt.Errorf("there is no agent %.40q; /agents lists them", name))
	}
	a := state.Agents[i]
	if name = a.Name; a.Detached {
		a.Parent += ", which it may outlast"
	}
	var text strings.Builder
	for _, field := range [][2]string{
		{"purpose", a.Purpose}, {"now", transcript.LabelOf(state, name).Doing}, {"reason", a.Reason}, {"parent", a.Parent}, {"kind", a.Definition}, {"model", cmp.Or(a.Model, state.Session.Model)},
		{"started", humanize.Time(a.Started)}, {"usage", transcript.Spending(a.Totals)}, {"worktree", a.Worktree},
	} {
		if field[1] != "" {
			fmt.Fprintf(&text, "%-9s %s\n", field[0], transcript.Line(field[1], 10*width))
		}
	}
	page := &Page{Title: "Agent " + transcript.Line(name, width) + ", " + transcript.AgentStatus(a), Text: strings.TrimSpace(text.String())}
	page.Refresh = func(ctx context.Context) (*Page, error) {
		now, err := showAgent(ctx, env, name)
		return now.Page, err
	}
	env.offer(page, protocol.Observer, "s", "switch to it", func(context.Context) (Result, error) {
		return Result{Strand: name, Notice: "To go back: /strands " + transcript.Main}, nil
	})
	if a.Busy() {
		env.offer(page, protocol.Operator, "x", "stop", func(ctx context.Context) (Result, error) {
			_, err := protocol.AgentStop.Call(ctx, env.Conn, protocol.AgentRef{Mutation: env.mutation(), Agent: name})
			return notice("Stopped agent %s.", transcript.Line(name, width)).unless(err)
		})
	}
	if a.Worktree != "" {
		env.offer(page, protocol.Observer, "p", "patch", func(ctx context.Context) (Result, error) { return showPatch(ctx, env, a) })
	}
	return Result{Page: page}, nil
}

func showPatch(ctx context.Context, env Env, a record.Agent) (Result, error) {
	ref, name := protocol.AgentRef{Mutation: env.mutation(), Agent: a.Name}, transcript.Line(a.Name, width)
	changes, err := protocol.AgentPatch.Call(ctx, env.Conn, ref)
	lines := transcript.Files(changes, true, false)
	if len(lines) == 0 {
		return notice("Agent %s has no changes left to apply.", name).unless(err)
	}
	page := &Page{Title: "Patch of agent " + name, Text: strings.Join(lines, "\n"), Form: Diff}
	if a.Busy() {
		return Result{Page: page}, nil
	} else if len(changes.Files) > 0 {
		env.offer(page, protocol.Operator, "a", "apply", func(ctx context.Context) (Result, error) {
			return applyPatch(ctx, env, protocol.ApplyRequest{AgentRef: ref})
		})
	}
	env.offer(page, protocol.Operator, "d", "discard", func(context.Context) (Result, error) {
		sure := &Page{Title: "Discard the worktree of agent " + name + "?", Text: strings.Join(append(transcript.Files(changes, false, false), "", "This cannot be undone."), "\n")}
		env.offer(sure, protocol.Operator, "y", "discard", func(ctx context.Context) (Result, error) {
			_, err := protocol.AgentDiscard.Call(ctx, env.Conn, ref)
			return notice("Discarded the worktree of agent %s.", name).unless(err)
		})
		return Result{Page: sure}, nil
	})
	return Result{Page: page}, nil
}

func applyPatch(ctx context.Context, env Env, req protocol.ApplyRequest) (Result, error) {
	done, err := protocol.AgentApply.Call(ctx, env.Conn, req)
	page := &Page{Title: "Applied the patch of agent " + transcript.Line(req.Agent, width), Text: strings.Join(transcript.Files(done, false, false), "\n")}
	if slices.ContainsFunc(done.Files, func(f record.FileChange) bool { return f.Conflict != "" }) {
		page.Title += ", but for its conflicts"
		env.offer(page, protocol.Delegate, "f", "take its versions", func(ctx context.Context) (Result, error) {
			req.Force = true
			return applyPatch(ctx, env, req)
		})
	}
	return Result{Page: page}.unless(err)
}
