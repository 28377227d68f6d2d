package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/transcript"
)

// NewDiff returns a document of a unified diff. If the reader already knows the file, its name is not repeated.
func NewDiff(diff, known string) *Document {
	f := &diffFormat{file: known}
	return newDocument(diff, f, f.layout)
}

// diffFormat is a place in a diff.
type diffFormat struct {
	file, oldFile    string
	old, new         int // the next lines' numbers
	oldLeft, newLeft int // what is left of the hunk, inside which "--- " is no header
	digits           int
	hunks            int
	sign             byte
}

type diffKind int

const (
	diffHidden diffKind = iota
	diffFile
	diffGap
	diffRemark
	diffText
)

func (f *diffFormat) scan(line string, size int, partial bool) (l layout) {
	if partial {
		at := *f
		return func(p painter, text string, width int) []Row {
			rest, text, _ := strings.Cut(text, "\n")
			return append(at.text(p, rest, 0, width), at.layout(p, text, width)...)
		}
	}
	if size >= softPiece {
		l = f.layout
	}
	f.step(strings.TrimRight(line, "\r\n"))
	return l
}

// step reads one line, and returns its number if it has one.
func (f *diffFormat) step(line string) (kind diffKind, number int) {
	inHunk := f.oldLeft > 0 || f.newLeft > 0
	f.sign = ' '
	switch {
	case strings.HasPrefix(line, "@@ ") && f.hunk(line):
		if f.hunks++; f.hunks > 1 {
			return diffGap, 0
		}
		return diffHidden, 0
	case strings.HasPrefix(line, "diff --git ") && strings.Contains(line, " b/"):
		f.oldLeft, f.newLeft = 0, 0
		return f.open(line[strings.LastIndex(line, " b/")+1:]), 0
	case !inHunk && strings.HasPrefix(line, "index "):
		return diffHidden, 0
	case !inHunk && strings.HasPrefix(line, "--- "):
		f.oldFile = line[4:]
		return diffHidden, 0
	case !inHunk && strings.HasPrefix(line, "+++ /dev/null"):
		return f.open(f.oldFile), 0
	case !inHunk && strings.HasPrefix(line, "+++ "):
		return f.open(line[4:]), 0
	case line == "" || line[0] == ' ':
		number = f.new
		f.old, f.new, f.oldLeft, f.newLeft = f.old+1, f.new+1, f.oldLeft-1, f.newLeft-1
	case line[0] == '+':
		number = f.new
		f.sign, f.new, f.newLeft = '+', f.new+1, f.newLeft-1
	case line[0] == '-':
		number = f.old
		f.sign, f.old, f.oldLeft = '-', f.old+1, f.oldLeft-1
	default:
		return diffRemark, 0
	}
	if !inHunk {
		number = 0
	}
	return diffText, number
}

func (f *diffFormat) open(name string) diffKind {
	name, _, _ = strings.Cut(name, "\t")
	if raw, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = raw
	}
	f.hunks = 0
	if name == f.file {
		return diffHidden
	}
	if strings.HasPrefix(name, "a/") || strings.HasPrefix(name, "b/") {
		name = name[2:]
	}
	if name == f.file {
		return diffHidden
	}
	f.file = name
	return diffFile
}

func (f *diffFormat) hunk(line string) bool {
	fields := strings.SplitN(line, " ", 4)
	if len(fields) < 4 {
		return false
	}
	old, oldLeft, oldOK := lineRange(strings.TrimPrefix(fields[1], "-"))
	first, left, ok := lineRange(strings.TrimPrefix(fields[2], "+"))
	if ok && oldOK {
		f.old, f.oldLeft, f.new, f.newLeft = old, oldLeft, first, left
		f.digits = max(3, len(strconv.Itoa(max(old+oldLeft, first+left))))
	}
	return ok && oldOK
}

func lineRange(text string) (first, count int, ok bool) {
	start, length, found := strings.Cut(text, ",")
	if !found {
		length = "1"
	}
	a, errA := strconv.ParseUint(start, 10, 30)
	b, errB := strconv.ParseUint(length, 10, 30)
	return int(a), int(b), errA == nil && errB == nil
}

// layout has a value receiver, so that taking it as a function keeps the place as it is now.
func (f diffFormat) layout(p painter, text string, width int) (rows []Row) {
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		later := f.digits > 0
		switch kind, number := f.step(line); kind {
		case diffFile:
			if later {
				rows = append(rows, Row{})
			}
			rows = append(rows, Wrap(width, Span{transcript.Exact(f.file), Bold})...)
		case diffGap:
			rows = append(rows, Row{Margin: Clip(width, Span{spaces(f.digits-1) + "⋮", p.Dim}).Spans})
		case diffRemark:
			remark := Span{Text: line}
			if strings.HasPrefix(line, `\`) { // about a last newline
				remark.Pen = p.Dim
			}
			rows = append(rows, Wrap(width, remark)...)
		case diffText:
			rows = append(rows, f.text(p, line[min(1, len(line)):], number, width)...)
		}
	}
	return rows
}

func (f diffFormat) text(p painter, line string, number, width int) []Row {
	var sign, back Pen
	switch f.sign {
	case '+':
		sign, back = p.added, p.addedLine
	case '-':
		sign, back = p.removed, p.removedLine
	}
	spans, gutter := []Span{{line, sign}}, f.digits+3
	if p.color {
		spans = p.highlight(f.file, line)
	}
	if width < gutter+narrowest {
		return Wrap(width, append([]Span{{string(f.sign), sign}}, spans...)...)
	}
	rows := Wrap(width-gutter, spans...)
	Indent(rows, Span{" " + string(f.sign) + " ", sign}, Span{Text: "   "})
	none := Span{Text: spaces(f.digits)}
	if number > 0 {
		Indent(rows, Span{fmt.Sprintf("%*d", f.digits, number), cmp.Or(sign, p.Dim)}, none)
	} else {
		Indent(rows, none, none)
	}
	for i := range rows {
		rows[i] = rows[i].Fill(back, width)
	}
	return rows
}
