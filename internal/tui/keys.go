package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/protocol"
)

const keyTable = `enter             Send, or steer the run
tab               Send once the run has ended (/queue TEXT)
ctrl+j            New line; also shift+enter or alt+enter
up                Take back what you queued, or recall an input
esc               Close what is open, or stop the run
shift+tab         Change mode: work, ask, plan
@  !  /           Name a file, run a shell command, a command
ctrl+g  ctrl+r    Write in $EDITOR; search earlier inputs
ctrl+v            Attach the clipboard's image
pgup  pgdown      Scroll; ctrl+home and ctrl+end go all the way
ctrl+o            Expand or fold all calls and reasoning
shift+up  down    Move among them; enter expands one
ctrl+s  ctrl+t    Switch session, or strand
mouse             Scroll, click to expand, drag to copy (/mouse)
ctrl+c            Clear the draft, or stop the run; again, quit
ctrl+d  ctrl+z    Quit, leaving work running; suspend`

func (a *app) key(msg tea.KeyPressMsg) tea.Cmd {
	leaving := a.leaving
	a.flash, a.leaving = "", false
	switch msg.String() {
	case "alt+esc": // two that came together
		msg = tea.KeyPressMsg{Code: tea.KeyEscape}
	case "ctrl+z":
		return tea.Suspend
	case "ctrl+c":
		return a.interrupt(leaving)
	case "ctrl+d":
		if a.composer.Empty() && (a.dialog == nil || a.dialog.reply == nil) {
			return tea.Quit
		}
	}
	return a.input(msg)
}

func (a *app) interrupt(again bool) tea.Cmd {
	switch {
	case again:
		return tea.Quit
	case a.overlay != nil:
		return a.closeOverlay()
	case a.dialog != nil && a.dialog.reply != nil:
		a.dialog.reply = nil
		return a.hold(settle)
	case a.dialog != nil && a.dialog.front:
		a.dialog.front = false
		return a.hold(settle)
	case a.composer.StopSearch():
		return nil
	}
	stop, drafted := a.abortRequest(), !a.composer.Empty()
	a.composer.Clear()
	switch {
	case drafted && (stop != nil || a.session.stopShell != nil):
		a.flash = "Press ctrl+c again to stop the run. Up brings back the draft."
	case a.session.stopShell != nil:
		a.session.stopShell()
	case stop != nil:
		// Only once the server has it, since quitting would cancel the request.
		return async(func() (protocol.None, error) { return protocol.None{}, stop() }, func(_ protocol.None, err error) tea.Cmd {
			if a.report(err); a.composer.Empty() {
				a.mayLeave()
			}
			return nil
		})
	default:
		a.mayLeave()
	}
	return a.hold(settle)
}

func (a *app) mayLeave() { a.leaving, a.flash = true, "Press ctrl+c again to quit." }

// input gives a key or a paste to whatever is in front.
func (a *app) input(msg tea.Msg) tea.Cmd {
	if a.overlay != nil {
		return a.overlay.update(a, msg)
	}
	if a.dialog != nil {
		if cmd, taken := a.dialog.update(a, msg); taken {
			return cmd
		}
	}
	if key, ok := msg.(tea.KeyPressMsg); ok && !a.composer.Completing() {
		if cmd, taken := a.shortcutKey(key.String()); taken {
			return cmd
		}
	}
	return a.typed(msg)
}

func (a *app) typed(msg tea.Msg) tea.Cmd {
	if a.session.observing() {
		return nil
	}
	a.stopBrowsing()
	was := a.composer.Value()
	cmd := a.composer.Update(msg)
	if !strings.HasPrefix(was, "/") && strings.HasPrefix(a.composer.Value(), "/") {
		cmd = tea.Batch(cmd, a.listCommands())
	}
	return tea.Batch(cmd, a.hold(settle))
}

// shortcutKey acts on a key that is not the composer's, and says whether it is one.
func (a *app) shortcutKey(key string) (tea.Cmd, bool) {
	page := max(1, a.pagerEnd-a.pagerTop-2)
	switch key {
	case "pgup":
		a.pager.Scroll(-page)
	case "pgdown":
		a.pager.Scroll(page)
	case "ctrl+home":
		a.pager.Top()
	case "ctrl+end":
		a.pager.Bottom()
	case "ctrl+o":
		a.pager.ToggleAll()
	case "shift+up", "alt+up":
		a.browse(-1)
	case "shift+down", "alt+down":
		a.browse(1)
	case "ctrl+s":
		return a.shortcut("/sessions"), true
	case "ctrl+t":
		return a.shortcut("/strands"), true
	case "ctrl+l":
		return tea.ClearScreen, true
	case "shift+tab":
		return a.enter(chore{cycle: true}), true
	case "tab":
		if a.session.shown().Open != "" || len(a.outbox) > 0 || strings.HasPrefix(a.composer.Value(), "/") {
			return nil, false
		}
		a.flash = "Enter sends, and @ completes a file's name. Tab queues during a run."
	case "esc":
		if !a.browsing && a.pager.Following() {
			return a.abort(), true
		}
		a.stopBrowsing()
		a.pager.Bottom()
	default:
		if a.browsing || a.composer.Empty() {
			return a.plainKey(key)
		}
		return nil, false
	}
	return nil, true
}

// plainKey acts on a key that would be the composer's if the user were writing.
func (a *app) plainKey(key string) (tea.Cmd, bool) {
	switch {
	case a.browsing && key == "enter":
		a.pager.Toggle()
	case a.browsing && key == "up":
		a.browse(-1)
	case a.browsing && key == "down":
		a.browse(1)
	case !a.composer.Empty():
		return nil, false
	case key == "?":
		return a.shortcut("/help"), true
	case key == "up":
		return a.takeBack()
	case key == "enter" && a.noModel:
		return a.openFirst(), true
	default:
		return nil, false
	}
	return nil, true
}

func (a *app) browse(delta int) {
	a.browsing = true
	a.pager.Select(delta)
}

func (a *app) stopBrowsing() {
	if a.browsing {
		a.browsing = false
		a.pager.Deselect()
	}
}

func (a *app) mouse(msg tea.MouseMsg) tea.Cmd {
	m := msg.Mouse()
	if a.overlay != nil {
		return a.overlay.update(a, msg)
	} else if _, wheel := msg.(tea.MouseWheelMsg); wheel && a.dialog != nil && m.Y >= a.pagerEnd {
		a.dialog.body.move(msg)
		return nil
	}
	below := m.Y >= a.pagerEnd
	m.Y -= a.pagerTop
	switch msg.(type) {
	case tea.MouseClickMsg:
		if below {
			return nil
		}
		msg = tea.MouseClickMsg(m)
	case tea.MouseMotionMsg:
		a.pager.Mouse(tea.MouseMotionMsg(m))
		return a.drag()
	case tea.MouseReleaseMsg:
		msg = tea.MouseReleaseMsg(m)
	}
	return a.copy(a.pager.Mouse(msg))
}

// drag scrolls for as long as a selection is held at the pager's edge, since a still mouse sends nothing.
func (a *app) drag() tea.Cmd {
	if a.dragging {
		return nil
	}
	a.dragging = true
	return after(frameTime/2, func() tea.Cmd {
		if a.dragging = false; a.pager.AutoScroll() {
			return a.drag()
		}
		return nil
	})
}
