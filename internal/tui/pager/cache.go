package pager

import (
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/internal/tui/render"
)

// kept is how many sheets, and how many parts, the cache holds beyond what a screen can need.
const kept = 256

type cache struct {
	sheets map[transcript.BlockID]*sheet
	parts  map[partKey]laidOut
}

type partKey struct {
	sheet *sheet
	part  int
}

type laidOut struct {
	// stamp is the version of a head, or the length of a piece, which changes only by growing or by being cut.
	stamp int
	rows  []render.Row
}

func newCache() cache { return cache{map[transcript.BlockID]*sheet{}, map[partKey]laidOut{}} }

// trim empties what is full. Filling it again costs one screen.
func (c cache) trim(height int) {
	if len(c.sheets) > kept+4*height {
		clear(c.sheets)
	}
	if len(c.parts) > kept+12*height {
		clear(c.parts)
	}
}

// sheet returns the sheet of a block as it is now.
func (m *Model) sheet(block int) *sheet {
	b := m.thread.At(block)
	s, form := m.cache.sheets[b.ID], form{b.Epoch, b.Live, m.allOpen != m.toggled[b.ID]}
	switch {
	case s != nil && s.form == form && s.version == b.Version:
	case s != nil && s.form == form && b.Live && s.stream != nil && s.answers == answers(b):
		s.version = b.Version
		s.stream.Grow(streamed(b))
	default:
		s = m.newSheet(b, form)
		m.cache.sheets[b.ID] = s
	}
	return s
}

// parts counts a block's parts: its head, the pieces of its sections, and the gap below it.
func (m *Model) parts(block int) int { return m.sheet(block).pieces() + 2 }

// rows returns all the rows of the part that a place is in.
func (m *Model) rows(p place) []render.Row {
	s := m.sheet(p.block)
	if p.part > s.pieces() {
		return m.gap(p.block)
	}
	stamp, layOut := s.version, func() []render.Row { return m.head(m.thread.At(p.block), s) }
	if p.part > 0 {
		sec, i := s.piece(p.part - 1)
		stamp, layOut = len(sec.doc.Source(i)), func() []render.Row { return m.body(sec, i) }
	}
	key := partKey{s, p.part}
	part, ok := m.cache.parts[key]
	if !ok || part.stamp != stamp {
		part = laidOut{stamp, layOut()}
		if len(m.cache.parts) > 2*kept+12*m.height {
			clear(m.cache.parts) // A long scroll or copy passes many parts between frames.
		}
		m.cache.parts[key] = part
	}
	return part.rows
}

// gap is the space below a block. It belongs to the upper block, so that older history changes no row that is shown.
func (m *Model) gap(block int) []render.Row {
	if block+1 == m.thread.Len() {
		return nil
	}
	this, next := m.thread.At(block), m.thread.At(block+1)
	if listed(this) && listed(next) && m.sheet(block).pieces() == 0 && len(m.rows(place{block: block})) == 1 {
		return nil
	}
	return []render.Row{{}}
}

// listed says whether a block is one of the steps that sit close together.
func listed(b *transcript.Block) bool {
	return b.Kind != transcript.Input && b.Kind != transcript.Reply && b.Outcome == nil
}
