package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-agent/heddle/internal/tui/composer"
	"github.com/heddle-agent/heddle/internal/tui/render"
	"github.com/heddle-agent/heddle/internal/tui/theme"
)

// panel is lines of the screen, and the cursor if it is among them.
type panel struct {
	lines  []string
	cursor *tea.Cursor
}

func (p *panel) add(lines ...string) { p.lines = append(p.lines, lines...) }

func (p *panel) indent(by string, lines ...string) {
	for _, line := range lines {
		p.add(by + line)
	}
}

func (p *panel) wrap(style lipgloss.Style, text string, width int) {
	for _, line := range render.Plain(text, width) {
		p.add(style.Render(line))
	}
}

// fill makes it exactly height lines.
func (p *panel) fill(height int) {
	height = max(height, 0)
	p.lines = append(p.lines, make([]string, max(0, height-len(p.lines)))...)[:height]
}

// stack puts another panel below it.
func (p *panel) stack(below panel) {
	if below.cursor != nil {
		p.cursor = below.cursor
		p.cursor.Y += len(p.lines)
	}
	p.add(below.lines...)
}

func framed(top string, content panel) (p panel) {
	p.add(top)
	p.stack(content)
	return p
}

func composerPanel(c *composer.Model, width, maxHeight int) panel {
	c.SetWidth(width)
	c.SetMaxHeight(maxHeight)
	return panel{lines: c.View(), cursor: tea.NewCursor(c.Cursor())}
}

// styled keeps empty text empty.
func styled(style lipgloss.Style, text string) string {
	if text == "" {
		return ""
	}
	return style.Render(text)
}

func rule(t theme.Theme, title string, width int) string {
	if title != "" {
		title = t.Border.Render("─") + " " + ansi.Truncate(title, width-4, "…") + " "
	}
	return title + t.Border.Render(strings.Repeat("─", max(0, width-ansi.StringWidth(title))))
}

// hints lays out pairs of a key and what it does, on as many lines as they take.
func hints(t theme.Theme, width int, pairs ...string) (lines []string) {
	for i := 0; i < len(pairs); i += 2 {
		hint := t.Accent.Render(pairs[i]) + " " + t.Dim.Render(pairs[i+1])
		if last := len(lines) - 1; last >= 0 && ansi.StringWidth(lines[last]+hint)+3 <= width {
			lines[last] += t.Dim.Render(" · ") + hint
		} else {
			lines = append(lines, hint)
		}
	}
	return lines
}

// ends puts left and right at the ends of a line. Left gives way.
func ends(left, right string, width int) string {
	room := width - ansi.StringWidth(right)
	left = ansi.Truncate(left, max(0, room-1), "…")
	return left + strings.Repeat(" ", max(0, room-ansi.StringWidth(left))) + right
}
