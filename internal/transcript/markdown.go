package transcript

import (
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// Markdown renders an entry in full, or returns "" for one that people need not see.
func Markdown(e record.Entry) string {
	switch e.Kind {
	case record.KindInput:
		return "## User\n\n" + body(*e.Message)
	case record.KindNote:
		return "**Note**\n\n" + fenced("", body(*e.Message))
	case record.KindReply:
		blocks := []string{"## Assistant"}
		if text := body(*e.Message); text != "" {
			blocks = append(blocks, text)
		}
		for _, c := range e.Message.Calls() {
			blocks = append(blocks, "**Call: "+Line(c.Name, width)+"**", fenced("json", Safe(string(c.Args))))
		}
		return strings.Join(blocks, "\n\n")
	case record.KindResult:
		label := "Result"
		if e.Message.IsError {
			label = "Error"
		}
		return fmt.Sprintf("**%s: %s**\n\n%s", label, Line(e.Message.ToolName, width), fenced("", body(*e.Message)))
	case record.KindCheckpoint:
		return "**Checkpoint**\n\n" + fenced("", Checkpoint(*e.Checkpoint)+"\n\n"+body(*e.Message))
	case record.KindRetry:
		return fenced("", Retry(e))
	case record.KindEnd:
		if e.Outcome.Reason != "" {
			return "*" + Outcome(*e.Outcome) + "*\n\n" + fenced("", Safe(e.Outcome.Reason))
		}
		return "*" + Outcome(*e.Outcome) + "*"
	}
	return ""
}

// Brief renders an entry for a terminal: requests and answers whole, and a line for each call and result.
func (p *Progress) Brief(e record.Entry) []string {
	switch {
	case e.Kind == record.KindInput:
		return []string{"", "> " + strings.ReplaceAll(body(*e.Message), "\n", "\n> "), ""}
	case e.Kind == record.KindReply && len(e.Message.Calls()) == 0:
		return append(p.Lines(e), body(*e.Message))
	case e.Kind == record.KindEnd && e.Outcome.Reason != "":
		return []string{"[" + Outcome(*e.Outcome) + "] " + Safe(e.Outcome.Reason)}
	case e.Kind == record.KindEnd:
		return []string{"[" + Outcome(*e.Outcome) + "]"}
	}
	return p.Lines(e)
}

func body(m model.Message) string {
	lines := []string{strings.TrimRight(m.Text(), " \r\n")}
	for _, p := range m.Parts {
		if p.Kind == model.PartImage {
			lines = append(lines, fmt.Sprintf("[%s, %s]", p.Image.MediaType, Count(len(p.Image.Data), "byte")))
		}
	}
	return Safe(strings.TrimLeft(strings.Join(lines, "\n"), "\r\n"))
}

// fenced puts text in a code block that nothing in it can close.
func fenced(language, text string) string {
	longest, run := 2, 0
	for _, b := range []byte(text) {
		if run++; b != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + text + "\n" + fence
}
