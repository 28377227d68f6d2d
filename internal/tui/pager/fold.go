package pager

// Select moves the cursor down by delta among the blocks that expand, or up if that is negative, and brings it into
// view. With no cursor in view, it starts from the edge of the screen.
func (m *Model) Select(delta int) {
	top, ok := m.top()
	if !ok || delta == 0 {
		return
	}
	bottom, _ := m.move(top, max(m.height-1, 0))
	by, from := 1, top.block-1
	if delta < 0 {
		by, from = -1, bottom.block+1
	}
	if at, ok := m.thread.Index(m.cursor); ok && at >= top.block && at <= bottom.block {
		from = at
	}
	for i := from + by; delta != 0 && i >= 0 && i < m.thread.Len(); i += by {
		if b := m.thread.At(i); expandable(b) {
			m.cursor, delta = b.ID, delta-by
		}
	}
	switch head, ok := m.locate(mark{id: m.cursor}); {
	case !ok:
	case head.compare(top) < 0:
		m.show(head)
	case head.compare(bottom) > 0:
		top, _ = m.move(head, -m.height/2)
		m.show(top)
	}
}

// Deselect takes the cursor away.
func (m *Model) Deselect() { m.cursor = 0 }

// Toggle expands or folds the block under the cursor. With no cursor, it takes the last in view that can.
func (m *Model) Toggle() {
	if _, ok := m.thread.Index(m.cursor); !ok {
		m.Select(-1)
	}
	if block, ok := m.thread.Index(m.cursor); ok {
		m.toggle(block)
	}
}

// toggle keeps the block's head where it is, so that what opens does not push it off the screen.
func (m *Model) toggle(block int) {
	top, _ := m.top()
	if top.block == block {
		top = place{block: block}
	}
	m.pin(top)
	id := m.thread.At(block).ID
	m.toggled[id], m.drag = !m.toggled[id], drag{}
	delete(m.cache.sheets, id)
	if top, ok := m.top(); ok {
		m.show(top)
	}
}

// ToggleAll expands every block, those to come included, or folds them again.
func (m *Model) ToggleAll() {
	if top, ok := m.locate(m.anchor); ok && expandable(m.thread.At(top.block)) {
		m.pin(place{block: top.block})
	}
	m.allOpen, m.drag, m.cache = !m.allOpen, drag{}, newCache()
	clear(m.toggled)
	if top, ok := m.locate(m.anchor); ok {
		m.show(top)
	}
}
