package edit_test

import (
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle/internal/tui/edit"
	"github.com/heddle-agent/heddle/internal/tui/edit/edittest"
)

func rows(b *edit.Buffer) (lines []string) {
	for y := range b.Rows() {
		lines = append(lines, b.Row(y, lipgloss.Style{}))
	}
	return lines
}

func press(b *edit.Buffer, keys ...string) {
	for _, key := range keys {
		switch key {
		case "up":
			b.MoveRows(-1)
		case "down":
			b.MoveRows(1)
		default:
			b.Key(edittest.Key(key))
		}
	}
}

func TestKeys(t *testing.T) {
	for _, c := range []struct{ text, keys, want string }{
		{"one two", "ctrl+a", "|one two"},
		{"a\nbc", "home left", "a|\nbc"},
		{"a.b cd", "alt+b alt+b", "a.|b cd"},
		{"a.b cd", "ctrl+a alt+f ctrl+right", "a.b| cd"},
		{"cd a/b.go ", "ctrl+w", "cd |"},
		{"cd a/b.go", "alt+backspace", "cd a/b.|"},
		{"one two", "ctrl+a alt+d ctrl+e ctrl+y", " twoone|"},
		{"a\nbc", "ctrl+u ctrl+u", "a|"},
		{"ab\nc", "ctrl+home right ctrl+k ctrl+k", "a|c"},
		{"lo\u0302\u0303i", "left backspace", "l|i"},
		{"👩\u200d👩\u200d👧x", "home delete", "|x"},
		{"", "a b left c ctrl+_", "a|b"},
		{"", "a b ctrl+z ctrl+z", "|"},
		{"", "left backspace delete ctrl+w alt+d ctrl+k ctrl+u right", "|"},
		{"abcd\nx\n你好吗", "left up up", "abcd|\nx\n你好吗"},
		{"abc\n你好", "up left left left right down", "abc\n|你好"},
		{"!ls", "ctrl+a x", "!x|ls"},
		{"!ls", "ctrl+a backspace", "|ls"},
	} {
		b := edit.Buffer{Sigil: "!"}
		b.SetWidth(40)
		b.Reset(c.text)
		press(&b, strings.Fields(c.keys)...)
		if got := b.Shown()[:b.Caret()] + "|" + b.Shown()[b.Caret():]; got != c.want {
			t.Errorf("%q after %s is %q, want %q", c.text, c.keys, got, c.want)
		}
	}
}

func TestWrapsAtWords(t *testing.T) {
	var b edit.Buffer
	b.SetWidth(11)
	b.Set("one two three abcdefghijklm\n\ngo 你好你好你好")
	if got, want := rows(&b), []string{"one two ", "three ", "abcdefghij", "klm", "", "go 你好你", "好你好"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLongInsertionsAreOneCharacter(t *testing.T) {
	first, second := strings.Repeat("first\n", 9000), strings.Repeat("2", 50000)
	b := edit.Buffer{Sigil: "!"}
	b.SetWidth(80)
	b.Insert(first)
	b.Insert("\n")
	b.Insert(second)
	if got, want := rows(&b), []string{"[pasted: 9,000 lines, 54 kB]", "[pasted: 1 line, 50 kB]"}; !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
	for _, step := range []struct{ keys, want string }{
		{"ctrl+u ctrl+home ctrl+y", second + first + "\n"},
		{"backspace", first + "\n"},
		{"ctrl+z delete", second + "\n"},
		{". ctrl+w", second + "\n"},
	} {
		if press(&b, strings.Fields(step.keys)...); b.Value() != step.want {
			t.Fatalf("wrong text after %s: %q", step.keys, rows(&b))
		}
	}
	if b.Set("!" + first); !b.HasSigil() || b.Value() != "!"+first {
		t.Error("a fold hides the sigil")
	}
}

func TestT2CursorIsAtTheCaret(t *testing.T) {
	keys := rapid.SampledFrom(strings.Fields("left left right up down home end alt+b alt+f backspace delete ctrl+w ctrl+k ctrl+y ctrl+z"))
	rapid.Check(t, func(t *rapid.T) {
		var b edit.Buffer
		width, method := rapid.IntRange(6, 40).Draw(t, "width"), ansi.WcWidth
		b.SetWidth(width)
		if rapid.Bool().Draw(t, "graphemes") {
			method = ansi.GraphemeWidth
			b.Observe(tea.ModeReportMsg{Mode: ansi.ModeUnicodeCore, Value: ansi.ModeReset})
		}
		text := strings.ReplaceAll(edittest.Text().Draw(t, "text"), "§", "")
		b.Reset(text)
		press(&b, rapid.SliceOfN(keys, 0, 20).Draw(t, "keys")...)
		edittest.Fits(t, rows(&b), width-1)

		// A marker that is typed and stepped over must be drawn in the cell that the cursor is on.
		press(&b, " ", "§", "\n", "left", "left")
		x, y := b.Cursor()
		before, _, found := strings.Cut(rows(&b)[y], "§")
		if !found || method.StringWidth(before) != x {
			t.Fatalf("the cursor is at %d,%d in %+q", x, y, rows(&b))
		}
		press(&b, slices.Repeat([]string{"ctrl+_"}, 25)...)
		if b.Value() != text {
			t.Fatalf("undoing everything gives %+q", b.Value())
		}
	})
}
