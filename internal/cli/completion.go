package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
)

func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	cmd.Example = "  source <(heddle completion bash)"
	group(cmd)
}

// group makes a command that only has subcommands refuse any other word.
func group(cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return cmd
}

// completeSession offers the ids of sessions, each with its title.
func (sys System) completeSession(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	c, err := sys.connect()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	sessions, _ := c.List(cmd.Context(), protocol.ListRequest{}) // a shell has nowhere to show the error
	var ids []string
	for _, s := range sessions {
		if strings.HasPrefix(s.ID, prefix) {
			ids = append(ids, cobra.CompletionWithDesc(s.ID, transcript.Line(s.Title, 60)))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
