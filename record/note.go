package record

import (
	"fmt"
	"strings"
)

// The authors of notes that front ends treat apart.
const (
	StopAuthor  = "stop"        // tells the model that an abort cut its reply short
	ModeAuthor  = "permissions" // tells it of the mode
	ShellAuthor = "shell"       // a [ShellCommand]
)

// Redacted stands where a secret was. It is spelled in two parts so that a model can still edit this file.
const Redacted = "[secret hidden" + " by Heddle]"

// ShellCommand is a command that a person ran.
type ShellCommand struct {
	Author, Script, Output string
	// Ending is one line, such as "exit code 0".
	Ending string
}

const ranBy, ranAfter = "[the user ", " ran this command, and saw what follows]\n"

// String is the text of the command's note. Each line of the script is marked, so that none can pass for what follows it.
func (c ShellCommand) String() string {
	script := strings.ReplaceAll(strings.TrimSpace(c.Script), "\n", "\n> ")
	return fmt.Sprintf("$ %s\n%s%s%s%s\n[%s]", script, ranBy, c.Author, ranAfter, c.Output, strings.ReplaceAll(c.Ending, "\n", " "))
}

// ShellCommand returns the command that the entry is the note of, if it is of one.
func (e Entry) ShellCommand() (c ShellCommand, ok bool) {
	if e.Kind != KindNote || e.Author != ShellAuthor {
		return c, false
	}
	script, rest, _ := strings.Cut(strings.TrimPrefix(e.Message.Text(), "$ "), "\n"+ranBy)
	author, rest, _ := strings.Cut(rest, ranAfter)
	output, ending := rest[:max(0, strings.LastIndex(rest, "\n["))], rest[strings.LastIndex(rest, "\n[")+1:]
	return ShellCommand{author, strings.ReplaceAll(script, "\n> ", "\n"), output, strings.TrimSuffix(strings.TrimPrefix(ending, "["), "]")}, rest != ""
}
