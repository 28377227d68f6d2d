package picker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle/internal/tui/edit/edittest"
	"github.com/heddle-agent/heddle/internal/tui/picker"
	"github.com/heddle-agent/heddle/internal/tui/theme"
)

func numbered(n int) (items []picker.Item) {
	for i := range n {
		items = append(items, picker.Item{ID: fmt.Sprint(i), Label: fmt.Sprint("Fix the parser, part ", i), Detail: "2 hours ago · ~/src/app"})
	}
	return items
}

func press(m *picker.Model, keys string) (outcome picker.Outcome) {
	for key := range strings.FieldsSeq(keys) {
		outcome = m.Update(edittest.Key(key))
	}
	return outcome
}

func wantSelected(t *testing.T, m *picker.Model, id string) {
	t.Helper()
	item, _ := m.Selected()
	shown := slices.ContainsFunc(m.View(), func(l string) bool { return strings.HasPrefix(l, "❯") && strings.Contains(l, item.Label) })
	if item.ID != id || !shown {
		t.Fatalf("selected %q, want %q, in\n%s", item.ID, id, strings.Join(m.View(), "\n"))
	}
}

func TestMovingAndChoosing(t *testing.T) {
	items := numbered(100)
	items[50].Current = true
	m := picker.New(theme.Theme{}, "Sessions", items)
	m.SetSize(60, 13)
	for _, step := range [][2]string{{"", "50"}, {"down ctrl+n up", "51"}, {"pgdown", "61"}, {"pgup pgup ctrl+p", "40"}, {"9 9", "99"}, {"ctrl+u up", "99"}, {"pgdown", "99"}} {
		press(m, step[0])
		wantSelected(t, m, step[1])
	}
	m.Update(tea.MouseWheelMsg{Button: tea.MouseWheelUp})
	wantSelected(t, m, "98")
	if press(m, "enter") != picker.Chosen || press(m, "esc") != picker.Cancelled || press(m, "z z enter") != picker.None {
		t.Error("wrong outcome")
	}
	if view := m.View(); !strings.HasSuffix(view[0], "0 of 100") || view[2] != "  Nothing matches" || len(view) != 13 {
		t.Errorf("with no match: %q", view)
	}
}

func TestSetItemsKeepsQueryAndSelection(t *testing.T) {
	items := numbered(30)
	m := picker.New(theme.Theme{}, "", items)
	m.Update(tea.PasteMsg{Content: "2\n"})
	press(m, "down")
	wantSelected(t, m, "12")
	slices.Reverse(items)
	m.SetItems(items)
	wantSelected(t, m, "12")
	m.SetItems(items[:2])
	wantSelected(t, m, "28")
	if x, y := m.Cursor(); x != 3 || y != 1 {
		t.Errorf("the cursor is at %d,%d", x, y)
	}
}

func TestRank(t *testing.T) {
	long := strings.Repeat("abcdefghij", 8)
	texts := []string{"my old de-bugger", "remodel", "models", "Mode", "lo\u0302\u0303i", long}
	for query, want := range map[string][]int{"mode": {3, 2, 1, 0}, "bug MY": {0}, "lỗi": {4}, long: {5}, "zz": nil} {
		if got := picker.Rank(query, texts); !slices.Equal(got, want) {
			t.Errorf("%q ranks %v, want %v", query, got, want)
		}
	}
}

func TestRowAt60Columns(t *testing.T) {
	marked := theme.Theme{}
	marked.Title = marked.Title.Transform(strings.ToUpper)
	m := picker.New(marked, "", []picker.Item{{Label: "你好 " + strings.Repeat("label ", 20), Detail: strings.Repeat("detail ", 20), Badge: "running", Current: true}})
	m.SetSize(60, 10)
	press(m, "l b l")
	if got, want := m.View()[2], "❯ ✓ 你好 LaBel Label label l…  detail detail detai…  running"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestViewFits(t *testing.T) {
	text := edittest.Text()
	item := rapid.Custom(func(t *rapid.T) picker.Item {
		return picker.Item{Label: text.Draw(t, "label"), Detail: text.Draw(t, "detail"), Badge: text.Draw(t, "badge"), Current: rapid.Bool().Draw(t, "current")}
	})
	rapid.Check(t, func(t *rapid.T) {
		m := picker.New(theme.Theme{}, text.Draw(t, "title"), rapid.SliceOfN(item, 0, 8).Draw(t, "items"))
		width, height := rapid.IntRange(8, 100).Draw(t, "width"), rapid.IntRange(1, 12).Draw(t, "height")
		m.SetSize(width, height)
		m.SetHint(text.Draw(t, "hint"))
		for _, msg := range []tea.Msg{edittest.Key("up"), edittest.Key("a"), tea.PasteMsg{Content: text.Draw(t, "query")}} {
			m.Update(msg)
			view := m.View()
			edittest.Fits(t, view, width)
			if x, y := m.Cursor(); len(view) > height || x >= width || !strings.HasPrefix(view[y], "›") {
				t.Fatalf("cursor %d,%d in %q", x, y, view)
			}
		}
	})
}

func BenchmarkKeyIn10000Items(b *testing.B) {
	m := picker.New(theme.New(true, true), "Sessions", numbered(10000))
	press(m, "f x p")
	for i := 0; b.Loop(); i++ {
		press(m, []string{"9", "backspace"}[i%2])
		m.View()
	}
}

func BenchmarkSet10000Items(b *testing.B) {
	items := numbered(10000)
	for b.Loop() {
		picker.New(theme.Theme{}, "Sessions", items)
	}
}
