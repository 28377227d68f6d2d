package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/internal/project"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
)

const trustQuestion = "Use these whenever Heddle works in this project?"

func (sys System) trustCommand() *cobra.Command {
	var dir string
	var yes, revoke bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Approve this project's settings, servers, hooks and skills", Args: cobra.NoArgs,
		Long: `Show what this project's files would run, and approve their content: its
.heddle/config.toml, .mcp.json, Claude Code's settings, skills, commands and
agents. Until then they are skipped, and so is each one that later changes.
Deny rules hold without trust, and trusted hooks stay until a change is trusted.`,
		Example: "  heddle trust\n  heddle trust --yes -C ~/src/app\n  heddle trust --revoke",
		RunE: func(*cobra.Command, []string) error {
			if revoke {
				return sys.distrust(dir)
			}
			return sys.trust(dir, yes)
		},
	}
	addDirFlag(cmd, &dir)
	cmd.Flags().BoolVar(&yes, "yes", false, "approve without asking")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take back every approval in this repository")
	return cmd
}

func (sys System) trust(dir string, yes bool) error {
	setup, err := sys.setup(dir, "")
	if err != nil {
		return err
	}
	review := setup.Review()
	for _, section := range review.Sections() {
		// Exact shows what is invisible, which could hide a part of a command.
		for line := range strings.SplitSeq(section.String(), "\n") {
			fmt.Fprintln(sys.Stdout, transcript.Exact(strings.ReplaceAll(line, "\t", "  ")))
		}
	}
	for _, err := range review.Broken {
		sys.say("cannot be trusted as it is: %v", err)
	}
	switch {
	case review.Pending() && !yes && !sys.agrees(trustQuestion):
		return errors.New("not trusted; in a script, give --yes")
	case review.Pending():
		if err := review.Approve(); err != nil {
			return err
		}
		sys.say("trusted; a file that changes is skipped until you trust it again")
	case len(review.Broken) > 0:
	case !review.Empty():
		sys.say("these are trusted already; `heddle trust --revoke` takes that back")
	default:
		sys.say("%s has no settings, servers, hooks or skills, and so nothing to trust", setup.Settings.Workspace)
	}
	if n := len(review.Broken); n > 0 {
		return usagef("%s could not be trusted; mend or remove what is named above, and run `heddle trust` again", transcript.Count(n, "file"))
	}
	return nil
}

// distrust reads no configuration, so that a broken one cannot stand in its way.
func (sys System) distrust(dir string) error {
	state, err := home.Find(sys.Env)
	root, rootErr := home.Workspace(dir)
	if err := errors.Join(err, rootErr); err != nil {
		return protocol.Invalid(err)
	}
	files, err := project.Revoke(project.Place{State: state, Dir: root})
	if err == nil {
		sys.say("took back the trust in %s; a session that is working keeps what it has until its run ends", transcript.Count(files, "file"))
	}
	return err
}
