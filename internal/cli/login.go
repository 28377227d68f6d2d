package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/internal/login"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
)

type loginFlags struct {
	status, asJSON, logout, noBrowser, afresh bool
	config                                    string
}

func (sys System) loginCommand() *cobra.Command {
	var f loginFlags
	cmd := &cobra.Command{
		Use: "login [NAME]", Short: "Sign in with ChatGPT, to run on your subscription", Args: cobra.MaximumNArgs(1),
		Long: `Sign in with ChatGPT in a browser, so that models run on your subscription and
need no API key. NAME keeps several accounts apart; without it the login is "default".`,
		Example: "  heddle login\n  heddle login work --no-browser\n  heddle login --status\n  heddle login --logout work",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := home.Find(sys.Env)
			if err != nil {
				return protocol.Invalid(err)
			}
			profile, err := login.Named(dir, strings.Join(args, ""))
			switch {
			case err != nil:
				return protocol.Invalid(err)
			case f.status && len(args) > 0:
				return sys.showLogins([]login.Status{profile.Status()}, f.asJSON)
			case f.status:
				all, err := login.Statuses(dir)
				if err != nil {
					return err
				}
				return sys.showLogins(all, f.asJSON)
			case f.asJSON:
				return usagef("--json goes with --status")
			case f.logout:
				return sys.logout(cmd.Context(), profile)
			}
			return sys.login(cmd.Context(), profile, f)
		},
	}
	cmd.Flags().BoolVar(&f.status, "status", false, "list the logins")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "with --status, print one JSON array")
	cmd.Flags().BoolVar(&f.logout, "logout", false, "revoke the login's tokens and forget them")
	cmd.Flags().BoolVar(&f.noBrowser, "no-browser", false, "only print the address to open")
	cmd.Flags().BoolVar(&f.afresh, "new", false, "connect afresh, to any account or ChatGPT workspace")
	cmd.Flags().StringVar(&f.config, "config", "", "read `FILE` in place of your config.toml")
	cmd.MarkFlagsMutuallyExclusive("status", "logout", "new")
	return cmd
}

func (sys System) login(ctx context.Context, profile login.Profile, f loginFlags) error {
	setup, err := sys.setup(".", f.config)
	if err != nil {
		return err
	}
	settings, err := login.Resolve(setup.Config.Login)
	if err != nil {
		return protocol.Invalid(err)
	}
	attempt, err := profile.Begin(ctx, settings, sys.Env, f.afresh)
	if err != nil {
		return err
	}
	defer attempt.Close()
	if err := sys.attend(ctx, "continue with ChatGPT", attempt.URL, attempt, !f.noBrowser); err != nil {
		return err
	}
	status := profile.Status()
	sys.say("signed in as %s (login %q)", status.Email, status.Profile)
	return nil
}

// signIn is one that waits for a browser to come back.
type signIn interface {
	Paste(address string) error
	Wait(context.Context) error
}

// attend sends the user to an address, and waits until the sign-in is over.
func (sys System) attend(ctx context.Context, purpose, address string, attempt signIn, browse bool) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	sys.say("to %s, open this address:\n\n%s\n\n"+
		"If the browser is on another machine, its last page will not load. Paste that page's address here.", purpose, address)
	if browse {
		sys.browse(address)
	}
	go func() {
		for lines := bufio.NewScanner(sys.Stdin); lines.Scan(); {
			if strings.TrimSpace(lines.Text()) == "" {
				continue
			} else if err := attempt.Paste(lines.Text()); err != nil {
				sys.say("%v", err)
			}
		}
	}()
	err := attempt.Wait(ctx)
	if err != nil && ctx.Err() != nil {
		return exit(exitInterrupted)
	}
	return err
}

// browse opens an address if it can. The address has been printed, so a failure needs no word.
func (sys System) browse(address string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	cmd := exec.Command(cmp.Or(sys.Env.Get("BROWSER"), opener), address)
	// In a session of its own, a browser outlives Ctrl-C and cannot take the terminal.
	cmd.Env, cmd.SysProcAttr = sys.Env, &syscall.SysProcAttr{Setsid: true}
	go cmd.Run() //nolint:errcheck // see above
}

func (sys System) logout(ctx context.Context, profile login.Profile) error {
	was := profile.Status()
	if !was.SignedIn && was.Problem == "" {
		sys.say("the login %q is not signed in; `heddle login --status` lists them all", was.Profile)
		return nil
	}
	unconfirmed, err := profile.Logout(ctx, sys.Env)
	if err != nil {
		return err
	} else if unconfirmed != nil {
		sys.say("signed out of %q here, but its tokens were not revoked: %v; disconnect Heddle in ChatGPT's settings", was.Profile, unconfirmed)
	} else {
		sys.say("signed out of %q", was.Profile)
	}
	return nil
}

func (sys System) showLogins(all []login.Status, asJSON bool) error {
	if asJSON {
		return jsonLines(sys.Stdout).Encode(all)
	} else if len(all) == 0 {
		sys.say("no logins yet; sign in with `heddle login`")
		return nil
	}
	table := tabwriter.NewWriter(sys.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "LOGIN\tACCOUNT\tSTATUS")
	for _, s := range all {
		state := cmp.Or(s.Problem, "signed out")
		if s.SignedIn {
			state = "signed in"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.Profile, transcript.Line(s.Email, 80), transcript.Line(state, 300))
	}
	return table.Flush()
}
