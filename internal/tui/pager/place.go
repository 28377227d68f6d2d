package pager

import (
	"cmp"
	"strings"

	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/internal/tui/render"
)

// place is a row, and holds only until the thread next changes.
type place struct{ block, part, row int }

// mark is a place that is kept. It names its block, so it survives older history being put before it.
type mark struct {
	id        transcript.BlockID
	part, row int
}

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.block, q.block), cmp.Compare(p.part, q.part), cmp.Compare(p.row, q.row))
}

func (m *Model) mark(p place) mark { return mark{m.thread.At(p.block).ID, p.part, p.row} }

// locate finds a mark's row, or if that has gone the nearest.
func (m *Model) locate(k mark) (place, bool) {
	block, ok := m.thread.Index(k.id)
	if !ok {
		return place{}, false
	}
	p := place{block, min(k.part, m.parts(block)-1), k.row}
	if n := len(m.rows(p)); n > 0 {
		p.row = min(p.row, n-1)
		return p, true
	}
	p.row = 0
	if next, ok := m.step(p, 1); ok {
		return next, true
	}
	return m.step(p, -1)
}

func (m *Model) row(p place) render.Row { return m.rows(p)[p.row] }

// step goes one row down or up, as by is 1 or -1.
func (m *Model) step(from place, by int) (place, bool) {
	p := from
	if p.row += by; p.row >= 0 && p.row < len(m.rows(p)) {
		return p, true
	}
	for {
		if p.part += by; p.part < 0 || p.part >= m.parts(p.block) {
			if p.block += by; p.block < 0 || p.block >= m.thread.Len() {
				return from, false
			}
			p.part = entered(m.parts(p.block), by)
		}
		if n := len(m.rows(p)); n > 0 {
			p.row = entered(n, by)
			return p, true
		}
	}
}

// entered is which of n things is reached first when going in a direction.
func entered(n, by int) int {
	if by > 0 {
		return 0
	}
	return n - 1
}

// move goes a number of rows, and says whether there were so many.
func (m *Model) move(p place, rows int) (_ place, ok bool) {
	by := cmp.Compare(rows, 0)
	for ; rows != 0; rows -= by {
		if p, ok = m.step(p, by); !ok {
			return p, false
		}
	}
	return p, true
}

func (m *Model) first() (place, bool) {
	if m.thread.Len() == 0 {
		return place{}, false
	}
	return m.step(place{row: -1}, 1)
}

func (m *Model) top() (place, bool) {
	if p, ok := m.locate(m.anchor); ok {
		return p, true
	}
	m.anchor = mark{} // Its block was rewound, and must not pull the view back if that is undone.
	last := m.thread.Len() - 1
	if last < 0 {
		return place{}, false
	}
	p, ok := m.step(place{block: last, part: m.parts(last) - 1}, -1)
	if ok {
		p, _ = m.move(p, -max(m.height-1, 0))
	}
	return p, ok
}

// pin holds a row at the top.
func (m *Model) pin(top place) { m.anchor, m.letters = m.mark(top), -1 }

// show holds a row at the top, or follows the end if that is in sight from there.
func (m *Model) show(top place) {
	m.pin(top)
	if _, more := m.move(top, m.height); !more {
		m.Bottom()
	}
}

// letters measures rows in a way that wrapping does not change.
func letters(rows []render.Row) (n int) {
	for _, row := range rows {
		text := row.Text()
		n += len(text) - strings.Count(text, " ")
	}
	return n
}

// rowWith finds the row that holds the letter after the first n.
func rowWith(rows []render.Row, n int) int {
	for i := range rows {
		if n -= letters(rows[i : i+1]); n < 0 {
			return i
		}
	}
	return max(len(rows)-1, 0)
}
