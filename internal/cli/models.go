package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/host"
	"github.com/heddle-agent/heddle/internal/models"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
)

func (sys System) modelsCommand() *cobra.Command {
	var dir, file, profile string
	var all, asJSON bool
	cmd := &cobra.Command{
		Use: "models [FILTER]", Short: "List models, and say which one a run would use", Args: cobra.MaximumNArgs(1),
		Long: `List your configured models and those of the providers that have a key, and say
which one a run would use. FILTER searches the names of every provider's models.
No model is called, and no secret's command is run.`,
		Example: "  heddle models\n  heddle models sonnet\n  heddle models --all --json",
		RunE: func(_ *cobra.Command, args []string) error {
			setup, err := sys.setup(dir, file)
			if err != nil {
				return err
			}
			for _, warning := range setup.Warnings {
				sys.say("warning: %s", warning)
			}
			filter := strings.Join(args, "")
			report, err := survey(setup, profile, filter, all)
			switch {
			case err != nil:
				return protocol.Invalid(err)
			case asJSON:
				return jsonLines(sys.Stdout).Encode(report)
			case filter != "" && len(report.Models) == 0:
				return fmt.Errorf("no model's name holds %q; PROVIDER/ID works even for an id that is not listed", filter)
			}
			return showModels(sys.Stdout, report, filter == "")
		},
	}
	addDirFlag(cmd, &dir)
	cmd.Flags().StringVar(&file, "config", "", "read `FILE` in place of your config.toml")
	cmd.Flags().StringVar(&profile, "profile", "", "show the roles of the profile `NAME`")
	cmd.Flags().BoolVar(&all, "all", false, "also list the models of providers that have no key")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func survey(setup *host.Setup, profile, filter string, all bool) (models.Report, error) {
	return models.Survey(models.Request{Config: setup.Config, Env: setup.Env, Home: setup.Home, Profile: profile}, filter, all)
}

// rows is a table whose cells cannot move the cursor or make more cells.
type rows struct{ *tabwriter.Writer }

func (r rows) add(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.Join(strings.Fields(transcript.Safe(cell)), " ")
	}
	fmt.Fprintln(r, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

func showModels(w io.Writer, report models.Report, whole bool) error {
	table := rows{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if whole {
		showChoice(table, report)
	}
	if len(report.Models) > 0 {
		if whole {
			table.add()
		}
		table.add("MODEL", "WINDOW", "IMAGES", "$/M IN", "CACHE READ", "WRITE", "OUT", "NOTE")
	}
	for _, m := range report.Models {
		in, cached, written, out := "?", "?", "?", "?"
		if p := m.Prices; p != nil {
			in, cached, written, out = fmt.Sprintf("%.4g", p.Input), fmt.Sprintf("%.4g", p.CacheRead), fmt.Sprintf("%.4g", p.CacheWrite), fmt.Sprintf("%.4g", p.Output)
		}
		images, note := "no", strings.TrimPrefix(m.Problem, "model "+m.Name+" ")
		if m.Vision {
			images = "yes"
		}
		if !strings.HasSuffix(m.Name, "/"+m.ID) {
			note = cmp.Or(note, m.ID)
		}
		table.add(m.Name, fmt.Sprint(m.ContextWindow), images, in, cached, written, out, note)
	}
	if whole {
		showProviders(table, report.Providers)
	}
	return table.Flush()
}

func showChoice(table rows, report models.Report) {
	if report.Main != "" {
		table.add("A run would use " + report.Main + ", " + report.Why + ".")
	}
	if report.Problem != "" {
		table.add("A run would stop: " + report.Problem + ".")
	}
	if len(report.Roles) > 0 {
		table.add()
		table.add("ROLE", "CHAIN")
	}
	for _, role := range config.RoleNames() {
		if chain := report.Roles[role]; chain != nil {
			table.add(role, strings.Join(chain, ", "))
		}
	}
	if len(report.Profiles) > 0 {
		table.add()
		table.add("Profiles: " + strings.Join(report.Profiles, ", "))
	}
}

func showProviders(table rows, providers []models.ProviderRow) {
	table.add()
	table.add("PROVIDER", "KEY", "SET")
	for _, p := range providers {
		key, set := p.KeyEnv, "-"
		switch p.Name {
		case config.ChatGPT:
			key = "`heddle login`"
		case config.Bedrock, config.Vertex:
			key = "(the cloud's credentials)"
		case config.Ollama:
			key = "(none)"
		}
		if p.HasKey {
			set = "yes"
		}
		table.add(p.Name, key, set)
	}
}
