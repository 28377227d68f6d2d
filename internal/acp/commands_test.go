package acp

import (
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/heddle-agent/heddle/record"
)

func TestSlashCommands(t *testing.T) {
	w := newWorld(t, saying("Fixed."), saying("Seen."))
	w.write("../.claude/commands/fix.md", "---\ndescription: Fix an issue\nargument-hint: <number>\n---\nMend issue $0.")
	e := w.open(record.ModeWork)
	w.until("the editor has the commands", func() bool { return strings.Contains(e.news(), "available_commands_update") })
	w.has(e.news(), `"name":"fix"`, "Fix an issue", "number")
	w.has(<-e.begin("/fox 12"), "did you mean /fix?")
	w.is(<-e.begin("/fix 12"), "end_turn")
	w.has(w.provider.Requests()[0].Prompt(), "Mend issue 12.")
	w.is(strings.Contains(e.screen(), "12"), false) // the editor shows its own input
	w.is(<-e.start(sdk.ResourceLinkBlock("fix", "file:///fix")), "end_turn")
	w.is(w.provider.Requests()[1].Prompt(), "/fix")
	again := w.load(e.id)
	again.shows("/fix 12")
	w.is(strings.Contains(again.screen(), "Mend"), false)
}
