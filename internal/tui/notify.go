package tui

import (
	"cmp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

// announce calls the user back for an entry that needs them, unless they are known to be here.
func (a *app) announce(e record.Entry) tea.Cmd {
	var text string
	switch o := e.Outcome; {
	case a.focused:
		return nil
	case e.Question != nil && !a.session.observing():
		text = "needs an answer: " + e.Question.Text
	case o != nil && o.Status != record.Aborted && e.Strand == a.session.strand:
		text = string(o.Status) + ": " + cmp.Or(o.Reason, o.Text, a.session.State().Session.Title)
	default:
		return nil
	}
	term := a.getenv("TERM")
	return tea.Raw(notification(text, a.getenv("VTE_VERSION") != "" || strings.HasPrefix(term, "foot") || strings.HasPrefix(term, "rxvt")))
}

// notification is a bell, and a message in the one dialect that the terminal is likely to know.
func notification(text string, rxvt bool) string {
	text = strings.ReplaceAll(transcript.Line(text, 120), ";", ",")
	if rxvt {
		return "\a\x1b]777;notify;Heddle;" + text + "\x1b\\"
	}
	return "\a\x1b]9;Heddle " + text + "\x1b\\"
}
