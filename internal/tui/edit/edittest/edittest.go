// Package edittest makes keys and awkward text for the tests of widgets.
package edittest

import (
	"strings"
	"unicode"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

// Key is the press of a named key, as "ctrl+a". Any other name is typed.
func Key(name string) tea.KeyPressMsg {
	for prefix, mod := range map[string]tea.KeyMod{"ctrl+": tea.ModCtrl, "alt+": tea.ModAlt, "shift+": tea.ModShift} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			return tea.KeyPressMsg{Code: Key(rest).Code, Mod: mod}
		}
	}
	for _, code := range []rune{
		tea.KeyEnter, tea.KeyTab, tea.KeyEscape, tea.KeyBackspace, tea.KeyDelete, tea.KeyUp, tea.KeyDown,
		tea.KeyLeft, tea.KeyRight, tea.KeyHome, tea.KeyEnd, tea.KeyPgUp, tea.KeyPgDown,
	} {
		if key := (tea.KeyPressMsg{Code: code}); key.Keystroke() == name {
			return key
		}
	}
	code, _ := utf8.DecodeRuneInString(name)
	return tea.KeyPressMsg{Code: code, Text: name}
}

// Text generates text with wide, combining, joined, invisible and control characters.
func Text() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.SampledFrom([]string{
		"a", "word", " ", " ", "\n", "\t", "你好", "lỗi", "lo\u0302\u0303i", "\u0301", "👩\u200d👩\u200d👧", "❤\ufe0f", "1\ufe0f\u20e3",
		"🇻🇳", "🏽", "क्षि", "\u1112\u1161\u11ab", "\u200b", "\u202e", "\x1b[2J", "\x1b]0;x\a", "\u009b", "\x00", "\x7f", "İ",
	}), rapid.StringN(1, 1, -1))
	return rapid.Map(rapid.SliceOfN(piece, 0, 40), func(pieces []string) string {
		return strings.ReplaceAll(strings.Join(pieces, ""), "\r", "")
	})
}

// Fits fails unless each line, drawn with no styles, is harmless and within a width however cells are counted.
func Fits(t rapid.TB, lines []string, width int) {
	t.Helper()
	for _, line := range lines {
		if strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }) {
			t.Fatalf("a control reaches the terminal in %+q", line)
		}
		if got := max(ansi.StringWidth(line), ansi.StringWidthWc(line)); got > width {
			t.Fatalf("%+q takes %d cells of %d", line, got, width)
		}
	}
}
