package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func servers(ctx context.Context, env Env, name string) (Result, error) {
	if name != "" {
		return showServer(ctx, env, name)
	}
	return live(ctx, Pick{
		Title:  "MCP servers",
		Choose: func(ctx context.Context, name string) (Result, error) { return showServer(ctx, env, name) },
		Refresh: func(ctx context.Context) (items []Item, _ error) {
			all, err := protocol.MCPList.Call(ctx, env.Conn, env.ref())
			for _, s := range all {
				detail := strings.Join(slices.Concat(transcript.ServerTroubles(s), []string{transcript.ServerOffers(s)}), " ")
				items = append(items, Item{ID: s.Name, Label: transcript.Line(s.Name, width), Detail: transcript.Line(detail, width), Badge: string(s.State)})
			}
			return items, err
		},
	}, "There are no MCP servers; an [mcp.NAME] table in config.toml adds one, as does a project's .mcp.json after `heddle trust`.")
}

func showServer(ctx context.Context, env Env, name string) (Result, error) {
	all, err := protocol.MCPList.Call(ctx, env.Conn, env.ref())
	i := slices.IndexFunc(all, func(s record.MCPServer) bool { return strings.EqualFold(s.Name, name) })
	if err != nil {
		return Result{}, err
	} else if i < 0 {
		return Result{}, fmt.Errorf("there is no MCP server %.60q; /mcp lists them", name)
	}
	s := all[i]
	head := string(s.State)
	if s.State == record.MCPStopped {
		head += ", until it is needed"
	}
	if s.Jailed {
		head += " · in the jail"
	}
	parts := append([]string{head}, transcript.ServerTroubles(s)...)
	for _, part := range [][2]string{
		{"From ", s.Source}, {"Its log is ", s.Log},
		{"Tools:\n  ", strings.Join(s.Tools, "\n  ")}, {"Prompts:\n  /", strings.Join(s.Prompts, "\n  /")},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	page := &Page{Title: "MCP server " + transcript.Line(s.Name, width), Text: transcript.Safe(strings.Join(parts, "\n\n"))}
	env.offer(page, protocol.Owner, "r", "restart", func(ctx context.Context) (Result, error) {
		err := env.lend(ctx)
		if err == nil {
			_, err = protocol.MCPRestart.Call(ctx, env.Conn, protocol.MCPRef{Ref: env.ref(), Server: s.Name})
		}
		return notice("The MCP server %s is ready.", transcript.Line(s.Name, width)).unless(err)
	})
	return Result{Page: page}, nil
}
