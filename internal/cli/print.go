package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/transcript"
)

func jsonLines(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}

// addJSONFlag adds --json, which prints what.
func addJSONFlag(cmd *cobra.Command, what string) *bool {
	return cmd.Flags().Bool("json", false, "print "+what)
}

// table is how a list is printed.
type table[T any] struct {
	// empty is said in place of a table with no rows.
	empty string
	// heads are the columns' names, with spaces between.
	heads string
	cells func(T) []string
}

func (t table[T]) print(sys System, rows []T, asJSON bool) error {
	if asJSON {
		return jsonLines(sys.Stdout).Encode(append([]T{}, rows...))
	} else if len(rows) == 0 {
		sys.say("%s", t.empty)
		return nil
	}
	w := tabwriter.NewWriter(sys.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.ReplaceAll(t.heads, " ", "\t"))
	for _, row := range rows {
		cells := t.cells(row)
		for i, cell := range cells {
			cells[i] = transcript.Line(cell, 300)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}

// print writes lines to standard output, made safe.
func (sys System) print(lines ...string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := fmt.Fprintln(sys.Stdout, transcript.Safe(strings.Join(lines, "\n")))
	return err
}

// onTerminal says whether standard input is a person's keyboard.
func (sys System) onTerminal() bool {
	f, ok := sys.Stdin.(*os.File)
	return ok && isatty.IsTerminal(f.Fd())
}

// agrees asks a question whose default is no.
func (sys System) agrees(question string) bool {
	fmt.Fprint(sys.Stderr, question+" [y/N] ")
	answer, _ := bufio.NewReader(sys.Stdin).ReadString('\n') // no answer is a no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// confirm asks on a terminal. Anywhere else, only --yes would have done.
func (sys System) confirm(question string) error {
	if !sys.onTerminal() {
		return usagef("nothing was changed; to go ahead, add --yes")
	} else if !sys.agrees(question) {
		sys.say("nothing was changed")
		return exit(exitFailed)
	}
	return nil
}

// tilde shortens a path in the user's home directory.
func (sys System) tilde(path string) string {
	if rest, ok := strings.CutPrefix(path, sys.Env.Get("HOME")+"/"); ok && sys.Env.Get("HOME") != "" {
		return "~/" + rest
	}
	return path
}

// tell writes lines that are already safe to standard error.
func (sys System) tell(lines []string) { fmt.Fprintln(sys.Stderr, strings.Join(lines, "\n")) }

// done says what was done, unless it failed.
func (sys System) done(err error, format string, args ...any) error {
	if err == nil {
		sys.say(format, args...)
	}
	return err
}
