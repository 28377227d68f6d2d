package command

import (
	"context"
	"strings"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
)

func rules(ctx context.Context, env Env, _ string) (Result, error) {
	all, err := protocol.RuleList.Call(ctx, env.Conn, protocol.RulesRequest{Ref: env.ref(), Strand: env.Strand})
	switch {
	case len(all) == 0 && env.Role == protocol.Owner:
		return notice("There are no rules; a [[rule]] table in config.toml makes one.").unless(err)
	case len(all) == 0:
		return notice("No rule has fired.").unless(err)
	}
	var parts []string
	for _, r := range all {
		parts = append(parts, r.Name+" · "+transcript.RuleStatus(r)+"\n  Triggers: "+strings.Join(r.Triggers, ", ")+"\n  "+strings.ReplaceAll(r.Text, "\n", "\n  "))
	}
	return Result{Page: &Page{Title: "Rules", Text: transcript.Safe(strings.Join(parts, "\n\n"))}}, nil
}
