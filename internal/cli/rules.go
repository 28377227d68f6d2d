package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func (sys System) rulesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rules [ID]", Short: "List the configured rules, and which of them have fired", Example: "  heddle sessions rules k3x9"}
	strand, asJSON := addStrandFlag(cmd), addJSONFlag(cmd, "one JSON array")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error {
		if *strand != transcript.Main {
			if _, err := t.find(ctx, *strand); err != nil {
				return err
			}
		}
		rules, err := protocol.RuleList.Call(ctx, t, protocol.RulesRequest{Ref: t.ref(), Strand: *strand})
		if err != nil {
			return err
		}
		return table[record.Rule]{"no rules", "RULE STATUS TRIGGERS TEXT", func(r record.Rule) []string {
			return []string{r.Name, transcript.RuleStatus(r), transcript.Line(strings.Join(r.Triggers, ", "), 40), transcript.Line(r.Text, 60)}
		}}.print(sys, rules, *asJSON)
	})
}
