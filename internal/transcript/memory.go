package transcript

import (
	"fmt"
	"strings"
	"time"

	"github.com/heddle-agent/heddle/record"
)

// Provenance says where an item of memory came from.
func Provenance(m record.Memory) string {
	how := "remembered in"
	if m.Distilled {
		how = "distilled from"
	}
	return fmt.Sprintf("%s session %s, entry %d, %s", how, Line(m.Session, width), m.Entry, m.Time.UTC().Format(time.DateOnly))
}

// Distilled says what came of a pass over a session.
func Distilled(d record.Distillation) string {
	text := "session " + d.Session + ": " + Count(len(d.Learned), "new item")
	if d.Problem != "" {
		text += "; " + d.Problem
	} else if d.More {
		text += "; distil it again to read the rest"
	}
	return Safe(text)
}

// recalled is the text of a note from the project's memory, less what only a model needs.
func recalled(text string) string {
	_, rest, framed := strings.Cut(text, "\n<data from=\"project memory\">\n")
	if !framed {
		return text
	}
	items, after, _ := strings.Cut(rest, "\n</data>")
	return Count(strings.Count(items, "\n")+1, "item") + " from this project's sessions; /memory lists them\n" + items + after
}
