package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"
)

const (
	// settle is how long after a question appears, or the user last typed, a key may have been meant for something else.
	settle = 700 * time.Millisecond
	// repeat outlasts the gap between the presses of a key that is held down.
	repeat = 200 * time.Millisecond
)

// guard keeps keys that were meant for something else from being taken for consent.
type guard struct {
	until   time.Time
	waiting bool
}

func (g guard) open() bool { return !time.Now().Before(g.until) }

// hold shuts the guard for a while. If that shows, it has the screen drawn again when it opens.
func (a *app) hold(d time.Duration) tea.Cmd {
	g := &a.guard
	if until := time.Now().Add(d); until.After(g.until) {
		g.until = until
	}
	if g.waiting || g.open() || a.dialog == nil && a.overlay == nil {
		return nil
	}
	g.waiting = true
	return after(time.Until(g.until), func() tea.Cmd {
		g.waiting = false
		return a.hold(-time.Second)
	})
}
