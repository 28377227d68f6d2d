package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func (sys System) strandsCommand() *cobra.Command {
	return family("strands", "List, create and set up the conversations within a session", sys.strandsListCommand, sys.strandCreateCommand(), sys.strandSetCommand())
}

func (sys System) strandsListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [ID]", Short: "List a session's strands", Example: "  heddle sessions strands list k3x9"}
	return listing(sys, cmd, func(s protocol.State) []protocol.Strand { return s.Strands },
		table[protocol.Strand]{"no strands yet", "NAME STATUS MODEL DIR TOOLS", func(s protocol.Strand) []string {
			tools := "all"
			if s.Config.Tools != nil {
				tools = cmp.Or(strings.Join(s.Config.Tools, ","), "none")
			}
			return []string{s.Name, transcript.StrandStatus(s), cmp.Or(s.Config.Model, "the session's"), cmp.Or(s.Config.Dir, "."), tools}
		}})
}

// addStrandFlags returns a function that changes the settings for which a flag was given.
func (sys System) addStrandFlags(cmd *cobra.Command) func(record.StrandConfig) record.StrandConfig {
	flags := cmd.Flags()
	model := flags.String("model", "", `use the model `+"`NAME`"+`; "" is the session's`)
	tools := flags.String("tools", "all", "offer only these tools: `NAME,NAME`, or all, or none")
	dir := flags.String("dir", "", "work in `DIR`, which is taken from the session's workspace")
	_ = cmd.RegisterFlagCompletionFunc("model", sys.completeModel) // fails only for a flag that does not exist
	return func(c record.StrandConfig) record.StrandConfig {
		if flags.Changed("model") {
			c.Model = strings.TrimSpace(*model)
		}
		if flags.Changed("dir") {
			c.Dir = *dir
		}
		switch {
		case !flags.Changed("tools"):
		case *tools == "all":
			c.Tools = nil
		case *tools == "none":
			c.Tools = []string{}
		default:
			c.Tools = append([]string{}, strings.Fields(strings.ReplaceAll(*tools, ",", " "))...)
		}
		return c
	}
}

func (sys System) strandCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "create ID NAME", Short: "Add a strand beside main",
		Example: "  heddle sessions strands create k3x9 review --tools fs_read,grep,glob\n  heddle sessions send k3x9 --strand review \"review the changes so far\"",
	}
	apply := sys.addStrandFlags(cmd)
	from := cmd.Flags().Int64("from", 0, "start with the history that ends at entry `N`")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, args []string) error {
		req := protocol.StrandRequest{StrandRef: t.strand(args[0]), Config: apply(record.StrandConfig{}), From: record.EntryID(*from)}
		return sys.done(t.setUp(ctx, protocol.StrandCreate, req), "created; to give it a task: heddle sessions send %s --strand %s TEXT", t.id, args[0])
	})
}

func (sys System) strandSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set ID NAME", Short: "Change an idle strand's model, tools or directory",
		Example: "  heddle sessions strands set k3x9 review --dir web",
	}
	apply := sys.addStrandFlags(cmd)
	cmd.MarkFlagsOneRequired("model", "tools", "dir")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, args []string) error {
		s, err := t.find(ctx, args[0])
		if err != nil {
			return err
		}
		return t.setUp(ctx, protocol.StrandConfigure, protocol.StrandRequest{StrandRef: t.strand(s.Name), Config: apply(s.Config)})
	})
}

func (t target) setUp(ctx context.Context, method protocol.Method[protocol.StrandRequest, protocol.None], req protocol.StrandRequest) error {
	if req.Config.Model != "" { // it may need a key that the server has not seen
		if err := t.lend(ctx); err != nil {
			return err
		}
	}
	return do(ctx, t, method, req)
}

// find returns a strand as it is now.
func (t target) find(ctx context.Context, name string) (protocol.Strand, error) {
	state, err := t.state(ctx)
	for _, s := range state.Strands {
		if s.Name == name {
			return s, nil
		}
	}
	return protocol.Strand{}, cmp.Or(err, protocol.CodeNotFound.Errorf("there is no strand %q; `heddle sessions strands %s` shows them", name, t.id))
}
