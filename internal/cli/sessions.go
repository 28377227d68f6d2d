package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func (sys System) sessionsCommand() *cobra.Command {
	cmd := group(&cobra.Command{
		Use: "sessions", Short: "List, show and export sessions",
		Example: "  heddle sessions list\n  heddle sessions show k3x9",
	})
	cmd.AddCommand(sys.listCommand(), sys.showCommand(), sys.exportCommand())
	return cmd
}

func (sys System) listCommand() *cobra.Command {
	var dir string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Short: "List sessions, latest first", Args: cobra.NoArgs,
		Example: "  heddle sessions list\n  heddle sessions list -C . --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := sys.connect()
			if err != nil {
				return err
			}
			sessions, err := c.List(cmd.Context(), protocol.ListRequest{Dir: absolute(dir)})
			switch {
			case err != nil:
				return err
			case asJSON:
				return jsonLines(sys.Stdout).Encode(sessions)
			case len(sessions) == 0:
				sys.say("no sessions yet; start one with `heddle run PROMPT`")
				return nil
			}
			table := tabwriter.NewWriter(sys.Stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tUPDATED\tSTATUS\tWORKSPACE\tTITLE")
			for _, s := range sessions {
				title := cmp.Or(transcript.Line(s.Problem, 300), transcript.Line(s.Title, 50))
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", s.ID, humanize.Time(s.Updated), s.Status, transcript.Line(sys.tilde(s.Workspace), 60), title)
			}
			return table.Flush()
		},
	}
	cmd.Flags().StringVarP(&dir, "dir", "C", "", "list only the sessions of the workspace `DIR`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON array")
	return cmd
}

// tilde shortens a path in the user's home directory.
func (sys System) tilde(path string) string {
	if rest, ok := strings.CutPrefix(path, sys.Env.Get("HOME")+"/"); ok && sys.Env.Get("HOME") != "" {
		return "~/" + rest
	}
	return path
}

func (sys System) showCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "show [ID]", Short: "Show a session, by default this workspace's latest",
		Example: "  heddle sessions show\n  heddle sessions show k3x9 --json",
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with every entry")
	return sys.reading(cmd, func() (printer, bool) {
		if asJSON {
			return &objectPrinter{}, false
		}
		return &briefPrinter{}, false
	})
}

func (sys System) exportCommand() *cobra.Command {
	var markdown, asJSON bool
	cmd := &cobra.Command{
		Use: "export [ID]", Short: "Print all of a session: entries, usage and saved output",
		Example: "  heddle sessions export k3x9 > session.jsonl\n  heddle sessions export --markdown > session.md",
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print the conversation as Markdown")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON Lines, which is the default")
	cmd.MarkFlagsMutuallyExclusive("markdown", "json")
	return sys.reading(cmd, func() (printer, bool) {
		if markdown {
			return markdownPrinter{}, false
		}
		return linesPrinter{}, true
	})
}

// reading makes cmd print a session. choose says how, and whether that needs the whole of it.
func (sys System) reading(cmd *cobra.Command, choose func() (_ printer, whole bool)) *cobra.Command {
	var dir string
	addDirFlag(cmd, &dir)
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), sys.completeSession
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := sys.connect()
		if err != nil {
			return err
		}
		p, whole := choose()
		out := bufio.NewWriter(sys.Stdout)
		for item, err := range c.Read(cmd.Context(), protocol.ReadRequest{Session: strings.Join(args, ""), Dir: absolute(dir), Whole: whole}) {
			if err != nil {
				return errors.Join(err, out.Flush())
			}
			p.print(out, item)
		}
		if object, ok := p.(*objectPrinter); ok {
			_ = jsonLines(out).Encode(object)
		}
		return out.Flush()
	}
	return cmd
}

// printer writes to a buffer, whose Flush reports any error.
type printer interface {
	print(io.Writer, protocol.Item)
}

type linesPrinter struct{}

func (linesPrinter) print(w io.Writer, item protocol.Item) { _ = jsonLines(w).Encode(item) }

type objectPrinter struct {
	*protocol.Session
	Entries []*record.Entry `json:"entries"`
}

func (p *objectPrinter) print(_ io.Writer, item protocol.Item) {
	if item.Session != nil {
		p.Session = item.Session
	} else {
		p.Entries = append(p.Entries, item.Entry)
	}
}

type briefPrinter struct{ progress transcript.Progress }

func (p *briefPrinter) print(w io.Writer, item protocol.Item) {
	if s := item.Session; s != nil {
		header := fmt.Sprintf("session    %s, %s\nworkspace  %s\nmodel      %s\nusage      %s\ncontext    %s",
			s.ID, s.Status, s.Workspace, s.Model, transcript.Spending(s.Totals), transcript.Context(*s.Context))
		fmt.Fprintln(w, transcript.Safe(header))
		return
	}
	for _, line := range p.progress.Brief(*item.Entry) {
		fmt.Fprintln(w, line)
	}
}

type markdownPrinter struct{}

func (markdownPrinter) print(w io.Writer, item protocol.Item) {
	if s := item.Session; s != nil {
		fmt.Fprintf(w, "# Session %s\n\n%s\n", s.ID, transcript.Safe(s.Model+" · "+transcript.Spending(s.Totals)))
	} else if text := transcript.Markdown(*item.Entry); text != "" {
		fmt.Fprintf(w, "\n%s\n", text)
	}
}
