package tui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/tui/theme"
)

// scroll is a window on text that does not change. It lays the text out again only for another width or theme.
type scroll struct {
	lines       []string
	width       int
	dark        bool
	top, height int
	// read says that the last line has been on the screen.
	read bool
}

func (s *scroll) layOut(t theme.Theme, width int, lines func(theme.Theme, int) []string) {
	if width != s.width || t.Dark != s.dark {
		s.lines, s.width, s.dark = lines(t, width), width, t.Dark
	}
}

// view returns at most height lines.
func (s *scroll) view(height int) []string {
	s.height = min(max(height, 1), len(s.lines))
	s.by(0)
	s.read = s.read || s.below() == 0
	return s.lines[s.top : s.top+s.height]
}

func (s *scroll) below() int { return len(s.lines) - s.top - s.height }

func (s *scroll) overflows() bool { return len(s.lines) > s.height }

func (s *scroll) by(n int) { s.top = max(0, min(s.top+n, len(s.lines)-s.height)) }

func (s *scroll) page() int { return max(1, s.height-1) }

func (s *scroll) position() string {
	if below := s.below(); below > 0 {
		return fmt.Sprintf("↓ %d more of %d lines", below, len(s.lines))
	} else if s.top > 0 {
		return fmt.Sprintf("↑ %d more of %d lines", s.top, len(s.lines))
	}
	return ""
}

// move acts on a key or a turn of the wheel that scrolls, and says whether it is one.
func (s *scroll) move(msg tea.Msg) bool {
	var name string
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		name = msg.String()
	case tea.MouseWheelMsg:
		name = msg.Button.String()
	}
	n, ok := map[string]int{
		"up": -1, "down": 1, "wheelup": -3, "wheeldown": 3,
		"pgup": -s.page(), "pgdown": s.page(), "home": -len(s.lines), "end": len(s.lines),
	}[name]
	s.by(n)
	return ok
}
