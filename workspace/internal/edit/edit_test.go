package edit

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

func one(from, to string) []Replacement { return []Replacement{{Old: from, New: to}} }

func inUTF16(text string, bigEndian bool) string {
	var b []byte
	for _, u := range utf16.Encode([]rune("\uFEFF" + text)) {
		if bigEndian {
			b = append(b, byte(u>>8), byte(u))
		} else {
			b = append(b, byte(u), byte(u>>8))
		}
	}
	return string(b)
}

func TestF1F2EveryWayOfSavingAFileGivesTheSameEdit(t *testing.T) {
	forms := map[string]func(string) string{
		"plain":    func(s string) string { return s },
		"bom":      func(s string) string { return "\uFEFF" + s },
		"latin-1":  func(s string) string { return "\xe9\xe8" + s },
		"utf-16le": func(s string) string { return inUTF16(s, false) },
		"utf-16be": func(s string) string { return inUTF16(s, true) },
	}
	for name, form := range forms {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			text := rapid.StringOfN(rapid.RuneFrom([]rune("ab\t\n")), 0, 12, -1)
			plain := text.Draw(t, "file") + "\n"
			start := rapid.IntRange(0, len(plain)-1).Draw(t, "start")
			r := Replacement{Old: plain[start:rapid.IntRange(start+1, len(plain)).Draw(t, "end")], New: text.Draw(t, "new"), All: true}
			if r.Old == r.New {
				t.Skip()
			}
			file, want := plain, strings.ReplaceAll(plain, r.Old, r.New)
			if rapid.Bool().Draw(t, "file has CRLF") {
				file, want = withCRLF(file), withCRLF(want)
			}
			if rapid.Bool().Draw(t, "edit has CRLF") {
				r.Old, r.New = withCRLF(r.Old), withCRLF(r.New)
			}
			got, err := Apply("f", []byte(form(file)), []Replacement{r}, true)
			if err != nil || string(got) != form(want) {
				t.Fatalf("got %q, %v; want %q", got, err, form(want))
			}
		}))
	}
}

func TestF2MixedEndingsOutsideTheChangeStay(t *testing.T) {
	got, err := Apply("f", []byte("a\r\nb\nc\r\nd\n"), one("a\nb\nc\nd", "a\nb\nc\nnew\nd"), true)
	if want := "a\r\nb\nc\r\nnew\r\nd\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestF2AMissShowsTheRealText(t *testing.T) {
	file := []byte("top\r\n\tif x {\r\n\t\ty()\r\n\t}\r\n")
	for old, hint := range map[string]string{
		"    if x {\n        y()\n    }": "only in spacing (it has tabs)",
		"\tif x {\n\t\tz()\n\t}\n":       "nearest text",
	} {
		_, err := Apply("f", file, one(old, "new"), true)
		miss, ok := errors.AsType[*MissError](err)
		if !ok || !strings.Contains(miss.Nearest, hint) || !strings.HasSuffix(miss.Nearest, ":\n2\t\tif x {\n3\t\t\ty()\n4\t\t}") {
			t.Errorf("for %q: %#v", old, miss)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		file  string
		edits []Replacement
		want  string
	}{
		{"a\nx\nb\nx\n", []Replacement{{Old: "a", New: "c"}, {Old: "x", New: "y"}}, `edit 2 of 2 matches 2 places in f (lines 2, 4); add context, or set "all"`},
		{"aaa", one("aa", "b"), "matches 2 places"},
		{strings.Repeat("x\n", 40), one("x", "y"), "40 places in f (lines 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, …)"},
		{"a", one("z", "b"), "matches nothing"},
		{"a", one("", "b"), `empty "old"`},
		{"a", one("a", "a"), "the same"},
		{"a", nil, "0 edits"},
		{"caf\xe9 a", one("a", "é"), "not UTF-8"},
		{"caf\xe9", one("caf\uFFFD", "tea"), "not UTF-8"},
		{"\xff\xfea\x00\x00\xd8", one("a", "b"), "damaged UTF-16"},
		{strings.Repeat("a", 1<<20), []Replacement{{Old: "a", New: strings.Repeat("b", 1<<20), All: true}}, "larger than"},
	} {
		if _, err := Apply("f", []byte(c.file), c.edits, true); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.20q: got %v, want %s", c.file, err, c.want)
		}
	}
}

func TestF3AnUnseenFileTakesOnlyWholeLines(t *testing.T) {
	file := []byte("\tx = 10\r\nkeep\r\ny\r\ny\r\n")
	for _, c := range []struct {
		Replacement
		ok bool
	}{
		{Replacement{Old: "x = 10", New: "x = 2"}, true},
		{Replacement{Old: "\tx = 10\nkeep\n", New: ""}, true},
		{Replacement{Old: "x = 1", New: "x = 2"}, false},
		{Replacement{Old: "= 10\nkeep", New: "= 2"}, false},
		{Replacement{Old: "y", New: "z", All: true}, false},
	} {
		if _, err := Apply("f", file, []Replacement{c.Replacement}, false); (err == nil) != c.ok || err != nil && !errors.Is(err, ErrUnseen) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestF1RewriteKeepsTheForm(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"old\n", "a\r\nb\n", "a\r\nb\n"},
		{"old\r\n", "a\nb\r\n", "a\r\nb\r\n"},
		{"\uFEFFold", "a", "\uFEFFa"},
		{"\uFEFFold", "\uFEFFa", "\uFEFFa"},
		{inUTF16("old\r\n", true), "é\n", inUTF16("é\r\n", true)},
		{inUTF16("", false), "a", inUTF16("a", false)},
		{"caf\xe9", "tea", "tea"},
		{"caf\xe9", "caf\uFFFD", ""},
	} {
		if got, err := Rewrite("f", []byte(c.file), c.content); string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q over %q: got %q, %v", c.content, c.file, got, err)
		}
	}
}
