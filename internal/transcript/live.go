package transcript

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// Live prints a session's updates as they come, and only ever appends. It keeps
// the questions that it has shown, so that an answer is to what a person saw.
type Live struct {
	Out io.Writer
	// Strand is the one whose replies are printed while they stream. Others' appear once they are whole.
	Strand string
	// Hint, if it is set, says how to answer a question.
	Hint func(record.Pending) string

	progress Progress
	asked    map[record.EntryID]record.Pending
	state    *protocol.State
	// draft is the reply in flight, of which shown bytes are printed.
	draft   strings.Builder
	shown   int
	midLine bool
}

// Asked returns the questions that have been shown and not settled, oldest first.
func (l *Live) Asked() (asked []record.Pending) {
	for _, id := range slices.Sorted(maps.Keys(l.asked)) {
		asked = append(asked, l.asked[id])
	}
	return asked
}

// Show prints an update.
func (l *Live) Show(u protocol.Update) {
	switch {
	case u.Snapshot != nil:
		l.snapshot(*u.Snapshot)
	case u.State != nil:
		l.compare(*u.State)
	case u.Event == nil:
	case u.Event.Entry != nil:
		l.entry(*u.Event.Entry)
	case u.Event.Type == record.EventText && u.Event.Strand == l.Strand:
		if u.Event.Whole {
			l.replace(u.Event.Text)
		} else {
			l.extend(u.Event.Text)
		}
	}
}

// Break ends the line of a reply that is streaming, so that something else can be printed.
func (l *Live) Break() {
	if l.midLine {
		fmt.Fprintln(l.Out)
		l.midLine = false
	}
}

func (l *Live) print(lines ...string) {
	for _, line := range lines {
		l.Break()
		fmt.Fprintln(l.Out, line)
	}
}

func (l *Live) snapshot(s protocol.Snapshot) {
	if l.asked == nil {
		l.asked = map[record.EntryID]record.Pending{}
		if s.More {
			l.print("… `heddle sessions show` has the earlier entries")
		}
	}
	hint := l.Hint
	l.Hint = nil // most of these questions are settled
	for _, e := range s.Entries {
		l.entry(e)
	}
	l.Hint = hint
	for _, strand := range s.State.Strands {
		for _, q := range strand.Questions {
			if _, shown := l.asked[q.ID]; !shown && q.ID <= s.After {
				l.print(Labelled(strand.Name, Question(q))...)
				l.ask(q)
			} else if shown && len(s.Entries) > 0 {
				l.ask(q)
			}
		}
	}
	l.compare(s.State)
}

func (l *Live) ask(q record.Pending) {
	l.asked[q.ID] = q
	if l.Hint != nil {
		l.print(l.Hint(q))
	}
}

func (l *Live) entry(e record.Entry) {
	streamed := false
	if e.Strand == l.Strand && (e.Kind == record.KindReply || e.Kind == record.KindRetry || e.Kind == record.KindEnd) {
		if streamed = e.Kind == record.KindReply && l.shown > 0; streamed {
			l.replace(e.Message.Text())
		}
		l.Break()
		l.draft.Reset()
		l.shown = 0
	}
	l.print(Labelled(e.Strand, l.progress.brief(e, streamed))...)
	if e.Question != nil {
		l.ask(record.Pending{ID: e.ID, Question: *e.Question})
	} else if e.Answer != nil {
		delete(l.asked, e.Answer.Question)
	}
}

// replace takes all that there is of a reply, and prints what is new.
func (l *Live) replace(text string) {
	if !strings.HasPrefix(text, l.draft.String()[:l.shown]) {
		l.print("… the reply starts again")
		l.shown = 0
	}
	l.draft.Reset()
	l.draft.WriteString(text[:l.shown])
	l.extend(text[l.shown:])
}

// extend holds back space at the end, which a reply does not keep, and which may be half of a CRLF.
func (l *Live) extend(text string) {
	l.draft.WriteString(text)
	if strings.TrimSpace(text) == "" {
		return
	}
	fresh := strings.TrimRightFunc(l.draft.String()[l.shown:], unicode.IsSpace)
	l.shown += len(fresh)
	lead := Labelled(l.Strand, []string{margin})[0]
	if !l.midLine {
		fresh = strings.TrimLeft(fresh, "\r\n")
		fmt.Fprint(l.Out, lead)
	}
	fmt.Fprint(l.Out, strings.ReplaceAll(Safe(fresh), "\n", "\n"+lead))
	l.midLine = true
}

// compare prints what a state changes that no entry tells.
func (l *Live) compare(now protocol.State) {
	before := l.state
	l.state = &now
	if s := now.Session; s.Problem != "" && (before == nil || before.Session.Problem != s.Problem) {
		l.print("* " + Line(string(s.Status)+": "+s.Problem, 10*width))
	}
	if before == nil {
		if here := present(now.Present, nil); len(here) > 0 {
			l.print("* here: " + strings.Join(here, ", "))
		}
		return
	}
	for _, who := range present(now.Present, before.Present) {
		l.print("* " + who + " joined")
	}
	for _, who := range present(before.Present, now.Present) {
		l.print("* " + who + " left")
	}
	if now.Session.Mode != before.Session.Mode {
		l.print("* the mode is now " + Line(string(now.Session.Mode), width))
	}
}

// present names each person who is in these and not in those, once.
func present(these, those []protocol.Presence) (names []string) {
	for _, p := range these {
		name := Line(fmt.Sprintf("%s (%s)", p.Name, p.Role), width)
		same := func(q protocol.Presence) bool { return q.Name == p.Name && q.Role == p.Role }
		if !slices.ContainsFunc(those, same) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
