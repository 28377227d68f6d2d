package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// maxStdin is the most bytes of a prompt that are read from standard input.
const maxStdin = 8 << 20

type runFlags struct {
	dir, session, model, config string
	resume, json                bool
	noSandbox, allowHome        bool
	maxSteps                    int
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
			h := headless{sys: sys, view: &plainView{sys: sys}}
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
	flags.StringVar(&f.model, "model", "", "use the model `NAME`: one from config.toml, or PROVIDER/ID")
	flags.BoolVar(&f.resume, "continue", false, "go on in this workspace's latest session")
	flags.StringVar(&f.session, "session", "", "go on in the session `ID`")
	flags.BoolVar(&f.json, "json", false, "print events as JSON Lines; the last is the result")
	flags.IntVar(&f.maxSteps, "max-steps", 0, "stop after `N` replies of the model; 0 is no limit")
	flags.StringVar(&f.config, "config", "", "read `FILE` in place of your config.toml")
	flags.BoolVar(&f.noSandbox, "no-sandbox", false, "run commands with no jail, and so with all your rights")
	flags.BoolVar(&f.allowHome, "allow-home", false, "accept a workspace that is your home directory or above it")
	addDirFlag(cmd, &f.dir)
	cmd.MarkFlagsMutuallyExclusive("continue", "session")
	_ = cmd.RegisterFlagCompletionFunc("session", sys.completeSession) // fails only for a flag that does not exist
	return cmd
}

// prepare turns the command line into what h is to do.
func (f *runFlags) prepare(cmd *cobra.Command, args []string, h *headless) (err error) {
	switch {
	case f.maxSteps < 0:
		return usagef("--max-steps must be 0 or more")
	case cmd.Flags().Changed("session") && strings.TrimSpace(f.session) == "":
		return usagef("--session needs an id; `heddle sessions list` shows them")
	case len(args) == 0 && !f.resume && f.session == "":
		return usagef(`say what to do, as in: heddle run "fix the failing test". To read the prompt from standard input, give "-"`)
	}
	if len(args) > 0 {
		text, err := readPrompt(args, h.sys.Stdin)
		if err != nil {
			return err
		}
		h.input = &record.Input{Parts: []model.Part{model.Text(text)}}
	}
	h.open = protocol.OpenRequest{Session: f.session, Continue: f.resume, Dir: absolute(f.dir), Env: h.sys.Env, Options: protocol.Options{
		Model:     given(cmd, "model", strings.TrimSpace(f.model)),
		Config:    given(cmd, "config", absolute(f.config)),
		MaxSteps:  given(cmd, "max-steps", f.maxSteps),
		NoSandbox: given(cmd, "no-sandbox", f.noSandbox),
		AllowHome: given(cmd, "allow-home", f.allowHome),
	}}
	h.client, err = h.sys.connect()
	return err
}

// given returns a flag's value only if the user set it.
func given[T any](cmd *cobra.Command, flag string, value T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

func readPrompt(args []string, stdin io.Reader) (string, error) {
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-" })
	text := strings.Join(words, " ")
	if len(words) < len(args) {
		piped, err := io.ReadAll(io.LimitReader(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), maxStdin+1))
		switch {
		case err != nil:
			return "", usagef("read standard input: %v", err)
		case len(piped) > maxStdin:
			return "", usagef("standard input is over %d MB; save it to a file and name the file in the prompt", maxStdin>>20)
		case text != "" && len(piped) > 0:
			text += "\n\n"
		}
		text += string(piped)
	}
	if strings.TrimSpace(text) == "" {
		return "", usagef("the prompt is empty; say what to do")
	}
	return text, nil
}
