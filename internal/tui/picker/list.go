package picker

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/heddle-agent/heddle/internal/tui/edit"
	"github.com/heddle-agent/heddle/internal/tui/theme"
)

// Item is one thing to choose. Its text may be anyone's.
type Item struct {
	ID, Label, Detail, Badge string
	Current                  bool
}

// List is the rows of a picker or a menu, with a selection. The zero value is empty.
type List struct {
	// KeepEnd cuts a long label at its start, as suits paths.
	KeepEnd bool

	items   []Item
	entries []entry
	widest  columns
	words   []string
	order   []int // the items that are listed
	at, top int   // in order
}

// entry is an item made safe to draw, and its text in the form that is searched.
type entry struct {
	Item
	label, rest string
}

type columns struct{ current, label, detail, badge int }

// Show lists items as they are, marks what query matches in them, and selects the first.
func (l *List) Show(items []Item, query string) {
	*l = List{KeepEnd: l.KeepEnd, items: slices.Clone(items), words: words(query), entries: make([]entry, len(items))}
	for i, item := range items {
		item.Label, item.Detail, item.Badge = clean(item.Label), clean(item.Detail), clean(item.Badge)
		l.entries[i] = entry{item, lower(item.Label), lower(item.Detail + " " + item.Badge)}
		l.order = append(l.order, i)
		l.widest.label = max(l.widest.label, edit.Width(item.Label))
		l.widest.detail = max(l.widest.detail, edit.Width(item.Detail))
		l.widest.badge = max(l.widest.badge, edit.Width(item.Badge))
		if item.Current {
			l.widest.current = 2
		}
	}
}

// Filter lists only the items that match query, and selects the best.
func (l *List) Filter(query string) {
	l.words = words(query)
	l.order, l.at, l.top = rank(l.words, l.entries), 0, 0
}

// Len is how many items are listed.
func (l *List) Len() int { return len(l.order) }

// Selected returns the selected item as it was given, unless none is listed.
func (l *List) Selected() (Item, bool) {
	if len(l.order) == 0 {
		return Item{}, false
	}
	return l.items[l.order[l.at]], true
}

// Select selects the first listed item that is wanted, and reports whether there is one.
func (l *List) Select(wanted func(Item) bool) bool {
	at := slices.IndexFunc(l.order, func(i int) bool { return wanted(l.items[i]) })
	if at >= 0 {
		l.at = at
	}
	return at >= 0
}

// Step moves the selection by one, going round at the ends.
func (l *List) Step(delta int) {
	if n := len(l.order); n > 0 {
		l.at = (l.at + delta + n) % n
	}
}

func (l *List) move(delta int) { l.at = max(min(l.at+delta, len(l.order)-1), 0) }

// View draws at most height rows, the selected one among them.
func (l *List) View(t theme.Theme, width, height int) []string {
	height = min(height, len(l.order))
	if height <= 0 {
		return nil
	}
	l.top = min(max(l.top, l.at-height+1), l.at, len(l.order)-height)
	rows, widths := make([]string, height), l.widest.fit(width)
	for y := range rows {
		rows[y] = l.row(t, l.top+y, widths)
	}
	return rows
}

const gap = 2

// fit shares out a width. The result's detail and badge include the gap before them.
func (c columns) fit(width int) columns {
	room := max(width-gap-c.current, 0)
	if c.badge > 0 {
		c.badge = min(c.badge+gap, room/2)
	}
	room -= c.badge
	if c.detail > 0 {
		c.label = min(c.label, max(room*11/20, room-c.detail-gap))
	} else {
		c.label = room
	}
	c.detail = room - c.label
	return c
}

func (l *List) row(t theme.Theme, at int, widths columns) string {
	e, base, pointer, current := l.entries[l.order[at]], t.Text, "  ", ""
	if at == l.at {
		base, pointer = t.Selected, "❯ "
	}
	if e.Current {
		current = "✓"
	}
	if e.Detail == "" {
		widths.label, widths.detail = widths.label+widths.detail, 0
	}
	cell := func(style lipgloss.Style, text string, width int) string {
		return style.Inherit(base).Render(text + spaces(width-edit.Width(text)))
	}
	badge := edit.Clip(e.Badge, widths.badge-gap)
	return cell(t.Accent, pointer, gap) +
		cell(t.Good, current, widths.current) +
		l.label(e, base, t.Title.Inherit(base), widths.label) +
		cell(t.Dim, spaces(min(gap, widths.detail))+shorten(e.Detail, widths.detail-gap), widths.detail) +
		cell(t.Accent, spaces(widths.badge-edit.Width(badge))+badge, widths.badge)
}

// label draws a label in exactly width cells, with what the query matched in the marked style.
func (l *List) label(e entry, plain, marked lipgloss.Style, width int) string {
	var marks []int
	for _, word := range l.words {
		_, found := match(word, e.label)
		marks = append(marks, found...)
	}
	text, shift := edit.Clip(e.Label, width), 0
	if l.KeepEnd && text != e.Label && width > 0 {
		text = clipStart(e.Label, width)
		shift = len(e.Label) - len(text)
	}
	var line strings.Builder
	from, on := 0, false
	flush := func(to int) {
		style := plain
		if on {
			style = marked
		}
		if to > from {
			line.WriteString(style.Render(text[from:to]))
		}
		from, on = to, !on
	}
	for i := range edit.Clusters(text) {
		if slices.Contains(marks, i+shift) != on {
			flush(i)
		}
	}
	flush(len(text))
	return line.String() + plain.Render(spaces(width-edit.Width(text)))
}

// shorten drops the last of a detail's parts, since half of an id or a time is of no use.
func shorten(detail string, width int) string {
	for edit.Width(detail) > width && strings.Contains(detail, " · ") {
		detail = detail[:strings.LastIndex(detail, " · ")]
	}
	return edit.Clip(detail, width)
}

func clipStart(text string, width int) string {
	over := edit.Width(text) - width + 1
	for i, cluster := range edit.Clusters(text) {
		if over <= 0 {
			return "…" + text[i:]
		}
		over -= edit.Width(cluster)
	}
	return "…"
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
