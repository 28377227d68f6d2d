// Package pager is the viewport on a conversation.
//
// It never lays out the whole conversation, or even a whole block. The view is a place in one block, and a frame walks
// from there through as many small parts as fill the screen.
package pager

import (
	"time"

	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/internal/tui/render"
	"github.com/heddle-agent/heddle/internal/tui/theme"
)

// Model is a pager. It reads its thread at each call, so it needs no word of changes.
type Model struct {
	ink           *render.Ink
	thread        *transcript.Thread
	width, height int
	viewer        string
	shared        bool
	root          string

	// anchor is the top row. It is zero while the view follows the end.
	anchor mark
	// letters is how far into its part the anchor was before a run of resizes, or -1.
	letters int

	cursor  transcript.BlockID
	allOpen bool
	toggled map[transcript.BlockID]bool

	cache cache
	drag  drag
	now   func() time.Time
}

// New returns a pager that shows nothing until it has a thread and a size.
func New(t theme.Theme) *Model {
	return &Model{
		ink: render.NewInk(t), thread: &transcript.Thread{}, toggled: map[transcript.BlockID]bool{},
		cache: newCache(), now: time.Now,
	}
}

// SetTheme changes the colours.
func (m *Model) SetTheme(t theme.Theme) { m.ink, m.cache = render.NewInk(t), newCache() }

// SetThread shows the end of another thread. Given the one that is shown, it does nothing.
func (m *Model) SetThread(t *transcript.Thread) {
	if t != m.thread {
		m.thread, m.anchor, m.cursor, m.drag, m.cache = t, mark{}, 0, drag{}, newCache()
		clear(m.toggled)
	}
}

// SetViewer names the person at this terminal. An input shows its author if that is someone else, or if shared.
func (m *Model) SetViewer(name string, shared bool) {
	if name != m.viewer || shared != m.shared {
		m.viewer, m.shared, m.cache = name, shared, newCache()
	}
}

// SetProject names the directory that questions need not spell out.
func (m *Model) SetProject(root string) {
	if root != m.root {
		m.root, m.cache = root, newCache()
	}
}

// named says whether it tells the viewer anything that a person did something.
func (m *Model) named(author string) bool {
	return author != "" && (m.shared || m.viewer != "" && author != m.viewer)
}

// SetSize resizes the view, keeping the same words at its top unless it follows the end.
func (m *Model) SetSize(width, height int) {
	m.height = max(height, 0)
	if width == m.width {
		return
	}
	top, anchored := m.locate(m.anchor)
	if anchored && m.letters < 0 {
		m.letters = letters(m.rows(top)[:top.row])
	}
	m.width, m.drag = width, drag{}
	clear(m.cache.parts)
	if anchored {
		m.anchor.row = rowWith(m.rows(top), m.letters)
	}
}

// Scroll moves down by a number of lines, or up if that is negative. At the end, the view follows again.
func (m *Model) Scroll(lines int) {
	if top, ok := m.top(); ok && lines != 0 {
		top, _ = m.move(top, lines)
		m.show(top)
	}
}

// Top goes to the oldest block.
func (m *Model) Top() {
	if first, ok := m.first(); ok {
		m.show(first)
	}
}

// Bottom goes to the end, and follows it.
func (m *Model) Bottom() { m.anchor = mark{} }

// Following says whether the view moves with the end.
func (m *Model) Following() bool {
	_, anchored := m.locate(m.anchor)
	return !anchored
}

// NearTop says whether it is time to fetch older history.
func (m *Model) NearTop() bool {
	top, ok := m.top()
	if ok {
		_, ok = m.move(top, -2*m.height)
	}
	return !ok
}

// View returns exactly as many lines as the pager is high.
func (m *Model) View() []string {
	m.cache.trim(m.height)
	lines := make([]string, m.height)
	from, to, selected := m.selection()
	p, ok := m.top()
	for y := 0; ok && y < m.height && m.width > 0; y++ {
		row := m.row(p)
		if left, right := columns(p, from, to); selected && left < right {
			row = row.Highlight(left, right, m.ink.Selected)
		} else if p.part == 0 && p.row == 0 && m.thread.At(p.block).ID == m.cursor {
			row = row.Highlight(0, m.width, m.ink.Selected).Fill(m.ink.Selected, m.width)
		}
		lines[y] = row.String()
		p, ok = m.step(p, 1)
	}
	return lines
}
