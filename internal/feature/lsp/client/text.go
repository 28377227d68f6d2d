package client

import (
	"slices"
	"strings"
	"unicode/utf16"
)

// Position is a line and a column, both from 0. The column is in UTF-16 units, which every server speaks.
type Position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

// Range is from Start up to End.
type Range struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Text is a file's text, with its lines found.
type Text struct {
	text   string
	starts []int
}

// NewText finds the lines of text. A lone CR ends a line for some servers, and for no
// other tool, so it becomes a space. Every offset stays the same.
func NewText(text string) *Text {
	if strings.Count(text, "\r") != strings.Count(text, "\r\n") {
		text = strings.NewReplacer("\r\n", "\r\n", "\r", " ").Replace(text)
	}
	t := &Text{text: text, starts: make([]int, 0, strings.Count(text, "\n")+1)}
	at := 0
	for line := range strings.SplitAfterSeq(text, "\n") {
		t.starts, at = append(t.starts, at), at+len(line)
	}
	return t
}

func (t *Text) String() string { return t.text }

// Line returns a line without its ending, and its offset. One past the end is empty.
func (t *Text) Line(n int) (line string, offset int) {
	if n < 0 || n >= len(t.starts) {
		return "", len(t.text)
	}
	line, _, _ = strings.Cut(t.text[t.starts[n]:], "\n")
	return strings.TrimSuffix(line, "\r"), t.starts[n]
}

// Offset returns the byte at a position. A column past the end of its line means that end.
func (t *Text) Offset(p Position) int {
	line, start := t.Line(p.Line)
	units := 0
	for i, r := range line {
		if units >= p.Character {
			return start + i
		}
		units += utf16.RuneLen(r)
	}
	return start + len(line)
}

// Position undoes Offset.
func (t *Text) Position(offset int) (p Position) {
	p.Line, _ = slices.BinarySearch(t.starts, offset+1)
	p.Line--
	for _, r := range t.text[t.starts[p.Line]:offset] {
		p.Character += utf16.RuneLen(r)
	}
	return p
}
