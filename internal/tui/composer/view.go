package composer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/internal/tui/edit"
	"github.com/heddle-agent/heddle/internal/tui/theme"
)

const (
	gutter   = 2
	minWidth = 8
	menuRows = 8
)

// SetTheme changes the styles.
func (m *Model) SetTheme(t theme.Theme) { m.config.Theme = t }

// SetWidth bounds each line, prompt included. It needs 8 columns.
func (m *Model) SetWidth(width int) {
	m.width = max(width, minWidth)
	m.draft.SetWidth(m.width - gutter)
}

// SetMaxHeight bounds the text's lines, and apart from them the menu's.
func (m *Model) SetMaxHeight(height int) { m.maxHeight = max(height, 1) }

// SetPlaceholder sets what an empty draft shows.
func (m *Model) SetPlaceholder(text string) { m.placeholder = edit.Flat(text) }

// View draws the text, then a line of images if there are any, then the menu if one is open.
func (m *Model) View() []string {
	var lines []string
	from, to := m.window()
	for y := from; y < to; y++ {
		lines = append(lines, m.margin(y, from, to)+m.draft.Row(y, m.config.Theme.Accent))
	}
	switch {
	case m.menu.kind == pastInputs && m.draft.Shown() == "":
		lines[0] += m.dim("Search history")
	case m.draft.Shown() == "":
		lines[0] += m.dim(m.placeholder)
	case m.draft.HasSigil() && m.draft.Shown() == m.draft.Sigil:
		lines[0] += m.dim("Run a shell command")
	}
	if len(m.images) > 0 {
		lines = append(lines, "  "+m.config.Theme.Accent.Render(m.chips()))
	}
	if m.menu.list.Len() == 0 && m.Completing() {
		return append(lines, "  "+m.dim(m.menu.note))
	}
	return append(lines, m.menu.list.View(m.config.Theme, m.width, min(menuRows, max(m.maxHeight, 3)))...)
}

// Hidden says in a few words what the view does not: that it is a search, or how long a draft is that does not fit.
func (m *Model) Hidden() string {
	if m.aside != nil {
		return "searching earlier inputs · esc back"
	} else if m.draft.Rows() > m.maxHeight {
		return transcript.Count(strings.Count(m.Value(), "\n")+1, "line") + " in the draft"
	}
	return ""
}

// Cursor is the caret's cell within the view.
func (m *Model) Cursor() (x, y int) {
	from, _ := m.window()
	x, y = m.draft.Cursor()
	return gutter + x, y - from
}

// window scrolls as little as will keep the caret in view.
func (m *Model) window() (from, to int) {
	_, y := m.draft.Cursor()
	height := min(m.draft.Rows(), m.maxHeight)
	m.top = min(max(m.top, y-height+1), y, m.draft.Rows()-height)
	return m.top, m.top + height
}

// margin is the prompt, or an arrow towards text that is out of view. A shell command's prompt never scrolls away.
func (m *Model) margin(y, from, to int) string {
	t := m.config.Theme
	switch {
	case y == from && m.draft.HasSigil():
		return t.Warn.Inherit(t.Bold).Render(m.draft.Sigil + " ")
	case y == 0:
		return t.Accent.Render("› ")
	case y == from && from > 0:
		return t.Dim.Render("↑ ")
	case y == to-1 && to < m.draft.Rows():
		return t.Dim.Render("↓ ")
	}
	return "  "
}

func (m *Model) dim(text string) string {
	return m.config.Theme.Dim.Render(edit.Clip(text, m.width-gutter))
}

// chips names the latest images that fit, since Backspace takes the last, and counts the rest.
func (m *Model) chips() string {
	var line, named string
	for i, image := range slices.Backward(m.images) {
		named = image.chip() + " " + named
		longer := named
		if i > 0 {
			longer = fmt.Sprintf("+%d %s", i, named)
		}
		if line != "" && edit.Width(longer) > m.width-gutter {
			break
		}
		line = longer[:len(longer)-1]
	}
	return edit.Clip(line, m.width-gutter)
}
