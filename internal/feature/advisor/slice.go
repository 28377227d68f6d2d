package advisor

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/clip"
	"github.com/heddle-agent/heddle/internal/frame"
	"github.com/heddle-agent/heddle/record"
)

// The bounds of a slice and of its parts, in bytes.
const (
	maxSlice  = 32 << 10
	maxSaid   = 4 << 10
	maxResult = 2 << 10
)

// slice words the entries of a branch that follow after, or is empty if the model did nothing in them. Of too much
// it keeps the end, and the latest of the person's inputs before that, since the work is to be held against it.
func slice(branch iter.Seq2[record.Entry, error], after record.EntryID) (string, error) {
	var parts []string
	room, acted, cut := maxSlice, false, false
	for e, err := range branch {
		if err != nil {
			return "", err
		} else if e.ID <= after {
			break
		}
		acted = acted || e.Kind == record.KindReply
		if cut && e.Kind != record.KindInput {
			continue
		}
		text := describe(e)
		if !cut && len(text) > room {
			cut, parts = true, append(parts, "[earlier steps are left out]")
		}
		if text != "" && (!cut || e.Kind == record.KindInput) {
			room, parts = room-len(text), append(parts, text)
		}
		if cut && e.Kind == record.KindInput {
			break
		}
	}
	if slices.Reverse(parts); !acted {
		return "", nil
	}
	return frame.Data("the agent's record", strings.Join(parts, "\n\n")), nil
}

// describe leaves out reasoning and the project's memory, which are for main's provider alone.
func describe(e record.Entry) string {
	if e.Recalled() {
		return ""
	}
	switch e.Kind {
	case record.KindInput:
		return said("user", e.Message.Text(), maxSaid)
	case record.KindNote:
		return said("note from "+cmp.Or(e.Author, "Heddle"), e.Message.Text(), maxResult)
	case record.KindResult:
		if e.Message.IsError {
			return said(e.Message.ToolName+" failed", e.Message.Text(), maxResult)
		}
		return said(e.Message.ToolName+" gave", e.Message.Text(), maxResult)
	case record.KindReply:
		var parts []string
		if text := e.Message.Text(); text != "" {
			parts = append(parts, said("agent", text, maxSaid))
		}
		for _, call := range e.Message.Calls() {
			parts = append(parts, said("agent calls "+call.Name, string(call.Args), maxSaid))
		}
		return clip.Ends(strings.Join(parts, "\n"), maxSlice/4, maxSlice/4)
	}
	return ""
}

// said indents all but the first line, so that no text can pass for another speaker's.
func said(who, text string, most int) string {
	return who + ": " + strings.ReplaceAll(clip.Ends(strings.TrimSpace(text), most/2, most/2), "\n", "\n  ")
}
