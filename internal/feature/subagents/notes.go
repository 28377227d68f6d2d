package subagents

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/frame"
	"github.com/heddle-agent/heddle/tool"
)

const (
	notesDescription = "Notes shared by all agents. With text, sets your note of that name; without, reads."
	// notesPrefix is among the session's shared facts, so that a fork keeps them. AUTHOR/NAME follows it.
	notesPrefix = "agent-notes/"
	// maxNotes bounds one author's notes together.
	maxNotes = 32 << 10
)

type notesArgs struct {
	Name string  `json:"name,omitempty"`
	Text *string `json:"text,omitempty"`
}

func (a *Agents) notesTool() tool.Tool {
	return tool.Func(notesTool, notesDescription, func(ctx context.Context, in notesArgs) (string, error) {
		call, name := tool.CallFrom(ctx), line(in.Name, 100)
		if in.Text == nil || name == "" && *in.Text == "" {
			return a.readNotes(name, call.Room)
		}
		return "Saved.", a.writeNote(call.Strand, cmp.Or(name, "note"), strings.TrimSpace(*in.Text))
	}, tool.ReplaySafe, claims(tool.Claim{Resource: notesTool, Write: true}))
}

// writeNote keeps each author's notes apart, so that none can change or pass for another's.
func (a *Agents) writeNote(author, name, text string) error {
	key, size := notesPrefix+author+"/"+name, len(name)+len(text)
	own, err := a.session.Facts().List(notesPrefix + author + "/")
	for _, fact := range own {
		if fact.Key != key {
			size += len(fact.Key) + len(fact.Value)
		}
	}
	op := heddle.Put(key, text)
	if text == "" {
		op = heddle.Delete(key)
	} else if size > maxNotes {
		return fmt.Errorf("your notes would be over %d KB; shorten some, or delete them with empty text. Nothing was saved", maxNotes>>10)
	}
	if err == nil {
		_, err = a.session.Facts().Commit(op)
	}
	return err
}

// readNotes returns those of that name, or all. The ones that there is no room for are only counted.
func (a *Agents) readNotes(name string, room int) (string, error) {
	facts, err := a.session.Facts().List(notesPrefix)
	var texts, unread []string
	left := share(room, 1)
	for _, fact := range facts {
		var text string
		author, title, _ := strings.Cut(strings.TrimPrefix(fact.Key, notesPrefix), "/")
		switch {
		case name != "" && name != title && name != author || json.Unmarshal(fact.Value, &text) != nil:
		case left <= 0:
			unread = append(unread, author)
		default:
			texts = append(texts, frame.Data(source(author), title+": "+shorten(text, max(left, leastReport))))
			left -= len(texts[len(texts)-1])
		}
	}
	if len(unread) > 0 {
		texts = append(texts, fmt.Sprintf("[%d more, the first by %s; give a note's or an author's name]", len(unread), unread[0]))
	}
	return cmp.Or(strings.Join(texts, "\n"), "There are no such notes."), err
}
