package pager

import (
	"cmp"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/tui/render"
)

const (
	wheelRows   = 3
	doubleClick = 400 * time.Millisecond
)

// drag is the last press of the button, and what it has selected.
type drag struct {
	from, to       point
	pressed, last  tea.Mouse
	at             time.Time
	held, selected bool
	// resume says that the view was following, and was held still only for the drag.
	resume bool
}

type point struct {
	mark
	column int
}

// cell is a point that has been located.
type cell struct {
	place
	column int
}

// Mouse scrolls at the wheel, expands at a click and selects at a drag or a double click. When the button is let go it
// returns the selected text as it was written. Y counts from the pager's top, and may lie outside it.
func (m *Model) Mouse(msg tea.MouseMsg) (copied string) {
	mouse := msg.Mouse()
	switch msg.(type) {
	case tea.MouseWheelMsg:
		m.drag.resume = false
		switch mouse.Button {
		case tea.MouseWheelUp:
			m.Scroll(-wheelRows)
		case tea.MouseWheelDown:
			m.Scroll(wheelRows)
		}
	case tea.MouseClickMsg:
		if mouse.Button == tea.MouseLeft {
			m.press(mouse)
		}
	case tea.MouseMotionMsg:
		if m.drag.held && (m.drag.selected || mouse.X != m.drag.pressed.X || mouse.Y != m.drag.pressed.Y) {
			m.drag.last, m.drag.selected = mouse, true
			m.extend()
		}
	case tea.MouseReleaseMsg:
		if m.drag.held {
			return m.release()
		}
	}
	return ""
}

// AutoScroll goes on with a drag that is held at an edge, and says whether there is one. A still mouse sends no
// events, so call it on a timer after a motion, for as long as it returns true.
func (m *Model) AutoScroll() bool {
	if !m.drag.held || !m.drag.selected || m.edge() == 0 {
		return false
	}
	m.extend()
	return true
}

// edge is how many rows a drag scrolls by. The top row counts too, as the screen may have nothing above it.
func (m *Model) edge() int {
	switch y := m.drag.last.Y; {
	case y < 0, y == 0 && m.drag.pressed.Y > 0:
		return y - 1
	case y >= m.height:
		return y - m.height + 1
	}
	return 0
}

func (m *Model) press(mouse tea.Mouse) {
	before := m.drag
	m.drag = drag{}
	top, ok := m.top()
	if !ok || mouse.Y < 0 || mouse.Y >= m.height {
		return
	}
	p, onRow := m.move(top, mouse.Y)
	at := point{m.mark(p), mouse.X}
	if !onRow {
		at.column = m.width
	}
	m.drag = drag{from: at, to: at, pressed: mouse, last: mouse, at: m.now(), held: true, resume: m.Following()}
	if !onRow {
		m.drag.pressed.Y = -1 // Nothing is here to click, but a drag may start here.
		m.drag.at = time.Time{}
	} else if before.pressed == mouse && m.drag.at.Sub(before.at) < doubleClick {
		m.drag.from.column, m.drag.to.column, m.drag.selected = word(m.row(p), mouse.X)
	}
}

func (m *Model) extend() {
	top, ok := m.top()
	if !ok {
		return
	}
	m.pin(top)
	if rows := m.edge(); rows != 0 {
		m.drag.resume = false
		m.Scroll(rows)
		top, _ = m.top()
	}
	p, onRow := m.move(top, min(max(m.drag.last.Y, 0), m.height-1))
	if m.drag.to = (point{m.mark(p), m.drag.last.X}); !onRow {
		m.drag.to.column = m.width
	}
}

func (m *Model) release() string {
	if m.drag.held = false; m.drag.resume {
		m.Bottom()
	}
	if from, to, ok := m.selection(); ok {
		return m.text(from, to)
	}
	// A block's own line opens it, and so does the hint of what is folded away.
	p, ok := m.locate(m.drag.from.mark)
	if ok && m.drag.pressed.Y >= 0 && p.part == 0 && expandable(m.thread.At(p.block)) && (p.row == 0 || m.row(p).Text() == "") {
		m.toggle(p.block)
	}
	return ""
}

func (m *Model) selection() (from, to cell, ok bool) {
	if !m.drag.selected {
		return from, to, false
	}
	a, foundA := m.locate(m.drag.from.mark)
	b, foundB := m.locate(m.drag.to.mark)
	from, to = cell{a, m.drag.from.column}, cell{b, m.drag.to.column}
	if cmp.Or(a.compare(b), cmp.Compare(from.column, to.column)) > 0 {
		from, to = to, from
	}
	return from, to, foundA && foundB
}

// columns gives the part of a row that lies between two cells, both included.
func columns(p place, from, to cell) (left, right int) {
	if p.compare(from.place) < 0 || p.compare(to.place) > 0 {
		return 0, 0
	}
	left, right = -1, math.MaxInt
	if p == from.place {
		left = from.column
	}
	if p == to.place {
		right = to.column + 1
	}
	return left, right
}

func (m *Model) text(from, to cell) string {
	var b strings.Builder
	for p, ok := from.place, true; ok && p.compare(to.place) <= 0; p, ok = m.step(p, 1) {
		row := m.row(p)
		if p != from.place && !row.Wrapped {
			b.WriteByte('\n')
		}
		b.WriteString(row.Copy(columns(p, from, to)))
	}
	return strings.TrimRight(strings.TrimLeft(b.String(), "\n"), " \n")
}

// word finds the first and last columns of the word at x. A path or an address is one word.
func word(row render.Row, x int) (first, last int, ok bool) {
	first, last = -1, -1
	for column, c := range row.Cells() {
		r, _ := utf8.DecodeRuneInString(c)
		end := column + render.Width(render.Span{Text: c}) - 1
		switch {
		case unicode.IsSpace(r) || strings.ContainsRune("\"'`()[]{}<>,;|", r):
			if end >= x {
				return first, last, first >= 0 && first <= x && x <= last
			}
			first = -1
		case first < 0:
			first, last = column, end
		case r != '.' && r != ':': // These are in a word only if more of it follows.
			last = end
		}
	}
	return first, last, first >= 0 && first <= x && x <= last
}
