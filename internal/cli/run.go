package cli

import (
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/model"
)

type runFlags struct {
	dir, session, config     string
	model, profile, thinking string
	schema, network          string
	images                   []string
	resume, json, compact    bool
	noSandbox, allowHome     bool
	maxSteps                 int
	maxCost                  float64
}

func (sys System) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [PROMPT] [-]",
		Short: "Do a task, with no questions asked",
		Long: `Do a task, with no questions asked. A "-" adds standard input to the prompt.
The final answer goes to standard output, and progress to standard error.

Exit status: 0 completed, 1 failed or stopped at a limit, 2 bad usage or
configuration, 130 interrupted.`,
		Example: `  heddle run "fix the failing test"
  git diff | heddle run "review this change" -
  heddle run --continue            # finish a run that was interrupted`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			h := headless{sys: sys, view: &plainView{sys: sys}, compact: f.compact}
			if f.json {
				h.view = &jsonView{sys: sys, out: jsonLines(sys.Stdout)}
			}
			if err := f.prepare(cmd, args, &h); err != nil {
				return h.view.fail("", err)
			}
			return h.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.resume, "continue", false, "go on in this workspace's latest session")
	flags.StringVar(&f.session, "session", "", "go on in the session `ID`")
	flags.BoolVar(&f.compact, "compact", false, "compact the session's history first")
	flags.BoolVar(&f.json, "json", false, "print events as JSON Lines; the last is the result")
	flags.StringArrayVar(&f.images, "image", nil, "attach the image `FILE`; may be repeated")
	flags.StringVar(&f.schema, "output-schema", "", "answer in JSON that matches the JSON Schema in `FILE`")
	flags.StringVar(&f.model, "model", "", "use only the model `NAME`: one from config.toml, or PROVIDER/ID")
	flags.StringVar(&f.profile, "profile", "", "use the roles of [profiles.`NAME`]")
	flags.StringVar(&f.thinking, "thinking", "", "reason at this `LEVEL`: default, off, low, medium or high")
	flags.IntVar(&f.maxSteps, "max-steps", 0, "stop after `N` replies of the model; 0 is no limit")
	flags.Float64Var(&f.maxCost, "max-cost", 0, "stop once the run has cost `USD`; 0 is no limit")
	flags.StringVar(&f.config, "config", "", "read `FILE` in place of your config.toml")
	flags.StringVar(&f.network, "network", "off", "give commands the host's network, or not: `off|full`")
	flags.BoolVar(&f.noSandbox, "no-sandbox", false, "run commands with no jail, and so with all your rights")
	flags.BoolVar(&f.allowHome, "allow-home", false, "accept a workspace that is your home directory or above it")
	addDirFlag(cmd, &f.dir)
	cmd.MarkFlagsMutuallyExclusive("continue", "session")
	words := func(all ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(all, cobra.ShellCompDirectiveNoFileComp)
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"session": sys.completeSession, "model": sys.completeModel, "profile": sys.completeProfile,
		"thinking": words("default", "off", "low", "medium", "high"), "network": words("off", "full"),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // fails only for a flag that does not exist
	}
	return cmd
}

// prepare turns the command line into what h is to do.
func (f *runFlags) prepare(cmd *cobra.Command, args []string, h *headless) (err error) {
	goingOn := f.resume || f.session != ""
	switch {
	case cmd.Flags().Changed("session") && strings.TrimSpace(f.session) == "":
		return usagef("--session needs an id; `heddle sessions list` shows them")
	case f.compact && !goingOn:
		return usagef("--compact needs a session that has history; add --continue or --session")
	case len(args) == 0 && (!goingOn || f.schema != "" || f.images != nil):
		return usagef(`say what to do, as in: heddle run "fix the failing test". To read the prompt from standard input, give "-"`)
	}
	h.open = protocol.OpenRequest{Session: f.session, Continue: f.resume, Dir: absolute(f.dir), Env: h.sys.Env}
	if h.open.Options, err = f.options(cmd); err != nil {
		return err
	}
	if len(args) > 0 {
		if h.send, err = readInput(args, h.sys.Stdin, f.images, f.schema); err != nil {
			return protocol.Invalid(err)
		}
	}
	h.client, err = h.sys.connect()
	return err
}

func (f *runFlags) options(cmd *cobra.Command) (protocol.Options, error) {
	var thinking model.Thinking
	switch err := thinking.UnmarshalText([]byte(f.thinking)); {
	case err != nil:
		return protocol.Options{}, usagef("--thinking: %v", err)
	case f.maxSteps < 0:
		return protocol.Options{}, usagef("--max-steps must be 0 or more")
	case f.maxCost < 0 || math.IsNaN(f.maxCost) || math.IsInf(f.maxCost, 0):
		return protocol.Options{}, usagef("--max-cost must be a number of US dollars, 0 or more")
	case f.network != "off" && f.network != "full":
		return protocol.Options{}, usagef("--network is off or full, not %q", f.network)
	}
	return protocol.Options{
		Workspace: given(cmd, "dir", absolute(f.dir)),
		Model:     given(cmd, "model", strings.TrimSpace(f.model)),
		Profile:   given(cmd, "profile", strings.TrimSpace(f.profile)),
		Thinking:  given(cmd, "thinking", thinking),
		Config:    given(cmd, "config", absolute(f.config)),
		MaxSteps:  given(cmd, "max-steps", f.maxSteps),
		MaxCost:   given(cmd, "max-cost", f.maxCost),
		Network:   given(cmd, "network", f.network == "full"),
		NoSandbox: given(cmd, "no-sandbox", f.noSandbox),
		AllowHome: given(cmd, "allow-home", f.allowHome),
	}, nil
}

// given returns a flag's value only if the user set it.
func given[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}
