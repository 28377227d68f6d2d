package composer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle/internal/tui/composer"
	"github.com/heddle-agent/heddle/internal/tui/edit/edittest"
)

// rig stands in for the program: it runs each command at once and keeps what the composer reports.
type rig struct {
	*composer.Model
	t        rapid.TB
	sent     []composer.Submit
	problems []string
}

func newRig(t rapid.TB, config composer.Config) *rig {
	config.Commands = []composer.Suggestion{
		{Name: "models", Help: "List the models"},
		{Name: "mode", Args: "[NAME]", Help: "Change the mode"},
		{Name: "/attach", Args: "PATH", Help: "Attach an image"},
	}
	return &rig{Model: composer.New(config), t: t}
}

func (r *rig) run(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	switch msg := cmd().(type) {
	case tea.BatchMsg:
		for _, cmd := range msg {
			r.run(cmd)
		}
	case composer.Submit:
		r.sent = append(r.sent, msg)
	case composer.Problem:
		r.problems = append(r.problems, msg.Err.Error())
	default:
		r.run(r.Update(msg))
	}
}

func (r *rig) press(keys ...string) {
	for _, key := range keys {
		r.run(r.Update(edittest.Key(key)))
	}
}

func (r *rig) write(text string) { r.press(strings.Split(text, "")...) }

func (r *rig) paste(text string) { r.run(r.Update(tea.PasteMsg{Content: text})) }

func (r *rig) wantValue(want string) {
	r.t.Helper()
	if got := r.Value(); got != want {
		r.t.Fatalf("the draft is %.200q, want %.200q", got, want)
	}
}

func (r *rig) wantView(want ...string) {
	r.t.Helper()
	got := r.View()
	if !slices.EqualFunc(got, want, func(a, b string) bool { return strings.TrimRight(a, " ") == b }) {
		r.t.Fatalf("the view is %q, want %q", got, want)
	}
}

func (r *rig) wantCursor(wantX, wantY int) {
	r.t.Helper()
	if x, y := r.Cursor(); x != wantX || y != wantY {
		r.t.Fatalf("the cursor is at %d,%d, want %d,%d", x, y, wantX, wantY)
	}
}

// wantSent takes the one thing that was sent.
func (r *rig) wantSent(text string, images int) composer.Submit {
	r.t.Helper()
	if len(r.sent) != 1 {
		r.t.Fatalf("sent %d times; problems: %q", len(r.sent), r.problems)
	}
	s := r.sent[0]
	if r.sent = nil; s.Text != text || len(s.Images) != images {
		r.t.Fatalf("sent %.200q with %d images, want %.200q with %d", s.Text, len(s.Images), text, images)
	}
	r.wantValue("")
	return s
}

func (r *rig) wantProblem(part string) {
	r.t.Helper()
	if len(r.problems) != 1 || !strings.Contains(r.problems[0], part) {
		r.t.Fatalf("problems are %q, want one with %q", r.problems, part)
	}
	r.problems = nil
}

func TestSendingAndNewLines(t *testing.T) {
	r := newRig(t, composer.Config{})
	r.press("enter", "tab", " ", "enter", "backspace")
	r.press("a", "shift+enter", "b", "alt+enter", "c", "ctrl+j", "d", `\`, "enter", "e", "enter")
	if r.wantSent("a\nb\nc\nd\ne", 0).Queue {
		t.Error("Enter queued")
	}
	r.press("x", "tab")
	s := r.wantSent("x", 0)
	if !s.Queue {
		t.Error("Tab did not queue")
	}
	r.write("since")
	r.Restore(s)
	r.wantValue("x\nsince")
}

func TestShellPrompt(t *testing.T) {
	r := newRig(t, composer.Config{})
	r.press("!", "enter")
	r.wantView("! Run a shell command")
	r.write(`ls \`)
	r.press("tab", "enter", "x")
	r.wantView(`! ls \`, "  x")
	r.press("enter")
	r.wantSent("!ls \\\nx", 0)
}

func TestT2PasteArrivesWholeAndUnsent(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		var lines []string
		for i := range 200 {
			lines = append(lines, fmt.Sprint("\tline ", i+1))
		}
		r := newRig(t, composer.Config{})
		r.SetMaxHeight(3)
		r.paste(strings.Join(lines, ending))
		r.wantView("↑     line 198", "      line 199", "      line 200")
		r.wantCursor(14, 2)
		r.press("ctrl+home")
		r.wantView("›     line 1", "      line 2", "↓     line 3")
		r.press("enter")
		r.wantSent(strings.Join(lines, "\n"), 0)
	}
}

func TestT2InputMethods(t *testing.T) {
	for _, c := range []struct {
		keys  []string
		cells int
	}{
		{[]string{"你", "好"}, 4}, {[]string{"你好"}, 4}, {[]string{"l", "ỗ", "i"}, 3}, {[]string{"l", "o", "\u0302\u0303", "i"}, 3},
	} {
		r, text := newRig(t, composer.Config{}), strings.Join(c.keys, "")
		r.press(c.keys...)
		r.wantView("› " + text)
		r.wantCursor(2+c.cells, 0)
		r.run(r.Update(tea.KeyPressMsg{Code: tea.KeyExtended, Text: "enter"}))
		r.press("enter")
		r.wantSent(text+"enter", 0)
	}
}

func TestHugePaste(t *testing.T) {
	r, huge := newRig(t, composer.Config{History: []string{"old"}}), strings.Repeat("some\tlog\n", 600_000)
	r.write("see ")
	r.paste(huge)
	r.write(" ok")
	r.press("up", "down")
	r.wantView("› see [pasted: 600,000 lines, 5.4 MB] ok")
	r.press("enter")
	r.wantSent("see "+huge+" ok", 0)
}

func TestWhatIsWrittenIsSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, want := newRig(t, composer.Config{}), "x"
		width, height := rapid.IntRange(8, 80).Draw(t, "width"), rapid.IntRange(1, 6).Draw(t, "height")
		r.SetWidth(width)
		r.SetMaxHeight(height)
		r.SetPlaceholder(edittest.Text().Draw(t, "placeholder"))
		edittest.Fits(t, r.View(), width)
		r.write(want)
		for _, text := range rapid.SliceOfN(edittest.Text(), 0, 5).Draw(t, "texts") {
			if times := rapid.SampledFrom([]int{0, 0, 1, 1, 1, 40_000}).Draw(t, "pasted"); times == 0 {
				r.write(text)
			} else {
				text = strings.Repeat(text, times/(len(text)+1)*2+1)
				r.paste(text)
			}
			want += text
			view := r.View()
			edittest.Fits(t, view, width)
			if x, y := r.Cursor(); x >= width || y != len(view)-1 || len(view) > height {
				t.Fatalf("cursor %d,%d in %q", x, y, view)
			}
		}
		r.press(".", "enter")
		r.wantSent(want+".", 0)
	})
}

func BenchmarkKey(b *testing.B) {
	for name, text := range map[string]string{"200 lines": strings.Repeat("a line of forty characters, or near it.\n", 200), "30 kB wide": strings.Repeat("你好", 5000), "5 MB": strings.Repeat("line\n", 1<<20)} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b, composer.Config{})
			r.paste(text)
			for i := 0; b.Loop(); i++ {
				r.press([]string{"x", "backspace"}[i%2])
				r.View()
			}
		})
	}
}

func TestASearchOrAClearLosesNoDraft(t *testing.T) {
	r := newRig(t, composer.Config{History: []string{"work"}})
	r.write("mine")
	r.press("ctrl+r")
	r.write("wor")
	r.wantView("› wor", "❯ work")
	r.press("esc")
	r.wantValue("mine")
	r.Clear()
	r.press("up")
	r.wantValue("mine")
}
