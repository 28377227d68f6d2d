package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/acp"
	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

func (sys System) acpCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use: "acp", Short: "Serve an editor, by the Agent Client Protocol", Args: cobra.NoArgs,
		Long: `Serve an editor on standard input and output, by the Agent Client Protocol.
The editor runs this command. Its sessions live in the daemon, so a terminal
can open them too. The flags are those of each new session.`,
		Example: "  heddle acp\n  heddle acp --mode ask --profile cheap",
		RunE:    func(cmd *cobra.Command, _ []string) error { return sys.acp(cmd, &f) },
	}
	// The editor chooses the directory and the session.
	all := &cobra.Command{}
	f.addTo(all, record.AskWait)
	for _, name := range []string{
		"mode", "on-ask", "add-dir", "model", "profile", "thinking", "max-steps", "max-cost", "config", "network", "no-sandbox", "allow-home",
	} {
		cmd.Flags().AddFlag(all.Flag(name))
	}
	sys.completeRunFlags(cmd)
	return cmd
}

func (sys System) acp(cmd *cobra.Command, f *runFlags) error {
	options, err := f.options(cmd)
	if err != nil {
		return err
	}
	state, err := home.Find(sys.Env)
	if err != nil {
		return protocol.Invalid(err)
	}
	if sys.onTerminal() {
		sys.say("this is for an editor to run, and waits for its messages; Ctrl-D ends it")
	}
	return acp.Serve(cmd.Context(), acp.Config{
		In: sys.Stdin, Out: sys.Stdout, Log: sys.Stderr, Release: version(), Env: sys.Env, Options: options,
		Connect: func(ctx context.Context) (acp.Conn, error) { return sys.local(ctx, onDemand) },
		Killed:  owner{sys: sys, state: state}.killed,
	})
}
