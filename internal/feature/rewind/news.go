package rewind

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
)

const maxNews, maxPaths = 4, 20

// news tells a model where the files and its conversation disagree. It is kept
// once it is told: the mark is in the strand's state, so a rewind that takes the
// note back takes the mark too, and it is told again.
type news struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// After is the session's newest entry when it became true.
	After record.EntryID `json:"after"`
}

func newsKey(strand string) string { return "news/" + strand }

func (r *Rewinder) tell(turn *heddle.Turn) error {
	var all []news
	if _, err := r.facts.Get(newsKey(turn.Strand), &all); err != nil {
		return err
	}
	for _, n := range all {
		if told, err := turn.State.Get(n.ID); err != nil {
			return err
		} else if told == "" {
			turn.State.Set(n.ID, "told")
			turn.Note(n.Text)
		}
	}
	return nil
}

// newsAfter returns the strand's news once m has done that to the files.
func (r *Rewinder) newsAfter(ctx context.Context, m move, did record.FileChanges, forced bool) []news {
	var changed, left []string
	for _, f := range did.Files {
		if f.Conflict == "" || forced {
			changed = append(changed, f.Path)
		} else {
			left = append(left, f.Path)
		}
	}
	all := slices.Clone(m.News)
	switch {
	case m.undone != nil && (m.Conversation || m.From == m.undone.From):
		all = slices.Clone(m.undone.News) // the conversation is as it was before
	case m.undone != nil:
		return m.report(all, "The user has undone their rewind of the files, which changed these again", changed)
	case !m.Conversation:
		return m.report(all, "The user has rewound the files but not this conversation, so changes described above were undone in these", changed)
	default:
		all = slices.DeleteFunc(all, func(n news) bool { return n.After >= m.Since })
	}
	if !m.Files && m.undone == nil {
		m.Files = true
		plan, _ := r.moveFiles(ctx, Request{}, m, true) // a conversation can be rewound without its workspace
		for _, f := range plan.Files.Files {
			left = append(left, f.Path)
		}
	}
	return m.report(all, "The user has rewound this conversation, but changes that it no longer shows were left on disk in these files", left)
}

// report adds news about paths, if there are any.
func (m move) report(all []news, what string, paths []string) []news {
	if len(paths) == 0 {
		return all
	}
	var lines []string
	for _, path := range paths[:min(len(paths), maxPaths)] {
		lines = append(lines, fmt.Sprintf("%.200q", path))
	}
	if more := len(paths) - maxPaths; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	text := fmt.Sprintf("%s: %s. Read them again before you rely on them.", what, strings.Join(lines, ", "))
	all = append(all, news{ID: rand.Text(), Text: text, After: m.Last})
	return all[max(0, len(all)-maxNews):]
}
