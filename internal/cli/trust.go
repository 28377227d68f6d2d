package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/host"
	"github.com/heddle-agent/heddle/internal/models"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
)

const trustQuestion = "Use these settings whenever Heddle works in this project?"

func (sys System) trustCommand() *cobra.Command {
	var dir string
	var yes bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Approve this project's .heddle/config.toml", Args: cobra.NoArgs,
		Long: `Show this project's .heddle/config.toml and approve its content. Until then the
file is skipped, since it can widen the jail and choose where your code is sent.
Any change to it needs a new approval.`,
		Example: "  heddle trust\n  heddle trust --yes -C ~/src/app",
		RunE:    func(*cobra.Command, []string) error { return sys.trust(dir, yes) },
	}
	addDirFlag(cmd, &dir)
	cmd.Flags().BoolVar(&yes, "yes", false, "approve without asking")
	return cmd
}

func (sys System) trust(dir string, yes bool) error {
	setup, err := sys.setup(dir, "")
	if err != nil {
		return err
	}
	path := setup.Home.ProjectConfig(setup.Settings.Workspace)
	file, err := config.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		sys.say("there is no %s, and so nothing to trust", path)
		return nil
	} else if err != nil {
		return protocol.Invalid(err)
	}
	consequences, err := disclose(setup, file)
	if err != nil {
		return err
	}
	fmt.Fprintln(sys.Stdout, transcript.Safe(path+":\n\n"+strings.TrimSpace(file.Text)+"\n"))
	for _, consequence := range consequences {
		fmt.Fprintln(sys.Stdout, transcript.Safe("! "+consequence))
	}
	if !yes && !sys.agrees(trustQuestion) {
		return errors.New("not trusted; in a script, give --yes")
	}
	if err := setup.Home.Trust(file); err != nil {
		return err
	}
	sys.say("trusted, until the file changes")
	return nil
}

// disclose says what trusting a project's file would lead to.
func disclose(setup *host.Setup, file config.File) ([]string, error) {
	settings, err := setup.Parse(file)
	if err != nil {
		return nil, protocol.Invalid(err)
	}
	return append(models.Disclose(settings, setup.Env), discloseSchedules(settings)...), nil
}
