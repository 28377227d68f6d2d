package render

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const tab = "    "

// Span is text in one style.
type Span struct {
	Text string
	Pen  Pen
}

// Row is one line of the screen. It keeps content apart from decoration, so that content can be copied alone.
type Row struct {
	Margin []Span // decoration on the left
	Spans  []Span
	// Wrapped says that the row goes on from the one above, with no newline between them.
	Wrapped bool

	mark  string // what the margin is copied as: a list's marker, say
	space string // the spaces at which the line was wrapped
	pad   Span
}

// String is the row as a terminal takes it.
func (r Row) String() string {
	var b strings.Builder
	var current Pen
	for _, spans := range [][]Span{r.Margin, align(r.Spans), {r.pad}} {
		for _, s := range spans {
			if s.Text == "" {
				continue
			}
			if s.Pen != current {
				if current != "" {
					b.WriteString(ansi.ResetStyle)
				}
				b.WriteString(string(s.Pen))
				current = s.Pen
			}
			b.WriteString(strings.ReplaceAll(s.Text, "\t", tab))
		}
	}
	if current != "" {
		b.WriteString(ansi.ResetStyle)
	}
	return b.String()
}

// Text is the row's content, with no style.
func (r Row) Text() string { return join(r.Spans) }

// Cells yields each character of the content with the first column that it takes.
func (r Row) Cells() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		x := Width(r.Margin...)
		for text := r.Text(); text != ""; {
			c, w := cluster(text)
			if !yield(x, c) {
				return
			}
			x, text = x+w, text[len(c):]
		}
	}
}

// between gives the bytes of the content that touch the columns from up to, but not including, to.
func (r Row) between(from, to int) (start, end int) {
	for x, c := range r.Cells() {
		if x >= to {
			break
		}
		end += len(c)
		if _, w := cluster(c); x+w <= from && x < from {
			start = end
		}
	}
	return start, end
}

// Copy is the content between two columns, as it was written.
func (r Row) Copy(from, to int) string {
	start, end := r.between(from, to)
	text, left := r.Text()[start:end], Width(r.Margin...)
	if from < left && !r.Wrapped {
		text = r.mark + text
	}
	if to > left+Width(r.Spans...) {
		text += r.space
	}
	return text
}

// Highlight adds a pen to the content between two columns.
func (r Row) Highlight(from, to int, p Pen) Row {
	start, end := r.between(from, to)
	before, rest := split(r.Spans, start)
	inside, after := split(rest, end-start)
	for i := range inside {
		inside[i].Pen += p
	}
	r.Spans = slices.Concat(before, inside, after)
	return r
}

// Fill puts a background behind the whole row, out to width.
func (r Row) Fill(p Pen, width int) Row {
	if p == "" {
		return r
	}
	r.Margin, r.Spans = Under(p, r.Margin), Under(p, r.Spans)
	r.pad = Span{spaces(width - Width(r.Margin...) - Width(r.Spans...)), p}
	return r
}

// Under returns spans with a pen beneath their own.
func Under(p Pen, spans []Span) []Span {
	spans = slices.Clone(spans)
	for i := range spans {
		spans[i].Pen = p + spans[i].Pen
	}
	return spans
}

// Indent puts first before the first row and rest before the others, in place.
func Indent(rows []Row, first, rest Span) []Row {
	for i := range rows {
		rows[i].Margin = append([]Span{first}, rows[i].Margin...)
		first = rest
	}
	return rows
}

// Width is how many cells spans take.
func Width(spans ...Span) (cells int) {
	for text := join(spans); text != ""; {
		c, w := cluster(text)
		cells, text = cells+w, text[len(c):]
	}
	return cells
}

// cluster returns the first character of text, and its width.
func cluster(text string) (string, int) {
	switch {
	case text[0] == '\t':
		return text[:1], len(tab)
	case text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf):
		return text[:1], 1
	}
	return ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
}

// align moves each change of style to the end of a character, since one that is cut in two is wider than was measured.
func align(spans []Span) []Span {
	text, start, end, want := join(spans), 0, 0, 0
	aligned := make([]Span, len(spans))
	for i, s := range spans {
		for want += len(s.Text); end < want; {
			c, _ := cluster(text[end:])
			end += len(c)
		}
		aligned[i], start = Span{text[start:end], s.Pen}, end
	}
	return aligned
}

// split cuts spans after n bytes. The head is a copy.
func split(spans []Span, n int) (head, tail []Span) {
	for i, s := range spans {
		if n == 0 {
			return head, spans[i:]
		}
		if n < len(s.Text) {
			return append(head, Span{s.Text[:n], s.Pen}), append([]Span{{s.Text[n:], s.Pen}}, spans[i+1:]...)
		}
		head, n = append(head, s), n-len(s.Text)
	}
	return head, nil
}

func join(spans []Span) string {
	if len(spans) == 1 {
		return spans[0].Text
	}
	var b strings.Builder
	for _, s := range spans {
		b.WriteString(s.Text)
	}
	return b.String()
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }
