package render

import (
	"strings"

	"github.com/heddle-agent/heddle/internal/transcript"
)

// Wrap lays spans out in rows of at most width cells, and at least one row. All content passes through here, which is
// where it is made safe.
func Wrap(width int, spans ...Span) []Row { return wrap(width, Span{}, spans) }

// wrap starts each row that goes on from another with mark, if there is one, under its line's indent.
func wrap(width int, mark Span, spans []Span) []Row {
	var rows []Row
	var line []Span
	for _, s := range spans {
		for {
			text, rest, more := strings.Cut(s.Text, "\n")
			if more {
				text = strings.TrimSuffix(text, "\r")
			}
			if text != "" {
				line = append(line, Span{transcript.Safe(text), s.Pen})
			}
			if !more {
				break
			}
			rows, line, s.Text = wrapLine(rows, line, width, mark), nil, rest
		}
	}
	return wrapLine(rows, line, width, mark)
}

func wrapLine(rows []Row, line []Span, width int, mark Span) []Row {
	text := join(line)
	indent := text[:len(text)-len(strings.TrimLeft(text, " \t"))]
	for wrapped := false; ; wrapped = true {
		row := Row{Wrapped: wrapped}
		if wrapped && mark.Text != "" && width >= 2*narrowest {
			row.Margin = []Span{{Text: spaces(min(Width(Span{Text: indent}), width/3))}, mark}
		}
		end, next := fit(text, width-Width(row.Margin...))
		row.Spans, line = split(line, end)
		if row.space = text[end:next]; end == 0 && next > 0 && text[0] != ' ' {
			row.Margin = []Span{{Text: "…"}} // One character is wider than the whole row.
		}
		_, line = split(line, next-end)
		if rows, text = append(rows, row), text[next:]; text == "" {
			return rows
		}
	}
}

// fit says where the first row of text ends, and where the next starts.
func fit(text string, width int) (end, next int) {
	used, words := 0, false
	for i := 0; i < len(text); {
		c, w := cluster(text[i:])
		if c == " " && words {
			if text[i-1] != ' ' {
				end = i
			}
			next = i + 1
		} else if w == 2 && words && text[i-1] != ' ' && used+w <= width {
			end, next = i, i // Scripts of wide characters break anywhere.
		}
		if used += w; used > width {
			switch {
			case c == " " && words:
				return end, len(text) - len(strings.TrimLeft(text[i:], " "))
			case i == 0:
				return 0, len(c)
			case end == 0, w == 2 && next != i:
				return i, i
			}
			return end, next
		}
		words = words || c != " " && c != "\t"
		i += len(c)
	}
	return len(text), len(text)
}

// Clip lays spans out on one row, which ends in an ellipsis if they do not fit.
func Clip(width int, spans ...Span) Row {
	var row Row
	for _, s := range spans {
		// Looking only at the start keeps the cost apart from the size of the text.
		text := transcript.Safe(s.Text[:min(len(s.Text), 32*max(width, 1))])
		row.Spans = append(row.Spans, Span{strings.ReplaceAll(text, "\n", " "), s.Pen})
	}
	if Width(row.Spans...) <= width {
		return row
	}
	text, end := row.Text(), 0
	for used := 0; ; {
		c, w := cluster(text[end:])
		if used += w; used >= width {
			break
		}
		end += len(c)
	}
	head, tail := split(row.Spans, end)
	if row.Spans = head; width > 0 {
		row.Spans = append(head, Span{"…", tail[0].Pen})
	}
	return row
}
