// Package picker chooses one item from a list, with fuzzy search.
package picker

import (
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/tui/edit"
	"github.com/heddle-agent/heddle/internal/tui/theme"
)

// Outcome is what a message decided.
type Outcome int

// The outcomes.
const (
	None Outcome = iota
	Chosen
	Cancelled
)

const (
	defaultHint = "↑↓ move · enter choose · esc close"
	minWidth    = 8
)

// Model is a title, a query, a list and a hint.
type Model struct {
	theme         theme.Theme
	title, hint   string
	query         edit.Buffer
	list          List
	width, height int
}

// New returns a picker with its current item, or else its first, selected.
func New(t theme.Theme, title string, items []Item) *Model {
	m := &Model{theme: t, title: edit.Flat(title), hint: defaultHint}
	m.SetSize(80, 20)
	m.SetItems(items)
	return m
}

// SetTheme changes the styles.
func (m *Model) SetTheme(t theme.Theme) { m.theme = t }

// SetSize bounds the view, which needs 8 columns.
func (m *Model) SetSize(width, height int) {
	m.width, m.height = max(width, minWidth), max(height, 0)
	m.query.SetWidth(m.width - gap)
}

// SetHint replaces the last line. An empty hint brings back the one that names the keys.
func (m *Model) SetHint(hint string) {
	if m.hint = edit.Flat(hint); hint == "" {
		m.hint = defaultHint
	}
}

// SetItems replaces the items. It keeps the query, and the selection by ID or else by position.
func (m *Model) SetItems(items []Item) {
	was, selected := m.list.Selected()
	at, top := m.list.at, m.list.top
	m.list.Show(items, "")
	m.list.Filter(m.query.Shown())
	m.list.move(at)
	m.list.top = top
	m.list.Select(func(item Item) bool { return selected && item.ID == was.ID || !selected && item.Current })
}

// Selected returns the item under the cursor, unless none matches.
func (m *Model) Selected() (Item, bool) { return m.list.Selected() }

// Update takes keys, pastes and the wheel.
func (m *Model) Update(msg tea.Msg) (outcome Outcome) {
	before := m.query.Shown()
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		outcome = m.key(msg)
	case tea.PasteMsg:
		m.query.Insert(strings.TrimSpace(edit.Flat(msg.Content)))
	case tea.ModeReportMsg:
		m.query.Observe(msg)
	case tea.MouseWheelMsg:
		switch msg.Button {
		case tea.MouseWheelUp:
			m.list.move(-1)
		case tea.MouseWheelDown:
			m.list.move(1)
		}
	}
	if query := m.query.Shown(); query != before {
		m.list.Filter(query)
	}
	return outcome
}

func (m *Model) key(key tea.KeyPressMsg) Outcome {
	switch edit.Name(key) {
	case "enter":
		if m.list.Len() > 0 {
			return Chosen
		}
	case "esc", "ctrl+c":
		return Cancelled
	case "up", "ctrl+p", "shift+tab":
		m.list.Step(-1)
	case "down", "ctrl+n", "tab":
		m.list.Step(1)
	case "pgup":
		m.list.move(-m.rows())
	case "pgdown":
		m.list.move(m.rows())
	default:
		m.query.Key(key)
	}
	return None
}

// rows is the list's height. It ignores the query, so that the frame holds still while a person types.
func (m *Model) rows() int { return max(min(len(m.list.items), m.height-3), 1) }

// View draws the picker. Short of height it gives up the hint, and then the title.
func (m *Model) View() []string {
	t := m.theme
	var lines []string
	if m.height > 2 {
		count := m.count()
		room := m.width - len(count) - 2*gap
		title := edit.Clip(m.title, room)
		lines = append(lines, t.Border.Render("─ ")+t.Title.Render(title)+" "+t.Border.Render(strings.Repeat("─", room-edit.Width(title)))+" "+t.Dim.Render(count))
	}
	_, y := m.query.Cursor()
	query := m.query.Row(y, t.Dim)
	if m.query.Shown() == "" {
		query = t.Dim.Render(edit.Clip("Type to search", m.width-gap))
	}
	lines = append(lines, t.Accent.Render("› ")+query)

	rows := make([]string, m.rows())
	if copy(rows, m.list.View(t, m.width, len(rows))) == 0 {
		empty := "  Nothing matches"
		if len(m.list.items) == 0 {
			empty = "  Nothing here yet"
		}
		rows[0] = t.Dim.Render(edit.Clip(empty, m.width))
	}
	lines = append(append(lines, rows...), t.Dim.Render(spaces(gap)+edit.Clip(m.hint, m.width-gap)))
	return lines[:min(len(lines), m.height)]
}

func (m *Model) count() string {
	count := strconv.Itoa(len(m.list.items))
	if m.query.Shown() != "" {
		count = fmt.Sprintf("%d of %s", m.list.Len(), count)
	}
	if len(count) > m.width/2 {
		return ""
	}
	return count
}

// Cursor is the cell of the query's caret within the view.
func (m *Model) Cursor() (x, y int) {
	x, _ = m.query.Cursor()
	if m.height > 2 {
		y = 1
	}
	return gap + x, y
}
