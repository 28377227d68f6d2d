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
	env.offer(page, protocol.Observer, "s", "switch to it", func(context.Context) (Result, error) {
		return Result{Strand: name, Notice: "To go back: /strands " + transcript.Main}, nil
	})
	if a.Busy() {
		env.offer(page, protocol.Operator, "x", "stop", func(ctx context.Context) (Result, error) {
			_, err := protocol.AgentStop.Call(ctx, env.Conn, protocol.AgentRef{Mutation: env.mutation(), Agent: name})
			return notice("Stopped agent %s.", transcript.Line(name, width)).unless(err)
		})
	}
	return Result{Page: page}, nil
}
