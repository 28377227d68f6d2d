package render

import (
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// A piece ends at the first good place after softPiece bytes, and at any line after hardPiece.
	softPiece = 1 << 10
	hardPiece = 4 << 10
	// longLine is the most of one line that is taken at a time.
	longLine = 4 << 10
	// colourTime is how long one call may spend on highlighting.
	colourTime = 100 * time.Millisecond
)

// Document is a text cut into pieces of bounded size, each of which is laid out alone.
//
// Where a piece ends depends on neither the width nor the text that is yet to come. So a growing text changes only its
// last piece, and comes out the same however it arrived.
type Document struct {
	text    string
	format  format
	pieces  []piece
	scanned int
	colours colours
}

// A format reads a text line by line, to say where it can be cut.
type format interface {
	// scan takes the next line, which is the rest of an earlier one if partial. If a piece should start with it, scan
	// returns how to lay that piece out. The piece so far is given in size.
	scan(line string, size int, partial bool) layout
}

// A layout lays out one piece.
type layout func(p painter, text string, width int) []Row

type piece struct {
	start   int
	partial bool
	layout  layout
}

func newDocument(text string, f format, first layout) *Document {
	d := &Document{format: f, pieces: []piece{{layout: first}}}
	d.Grow(text)
	return d
}

// Grow replaces the text with one that starts with it. It costs what was added.
func (d *Document) Grow(text string) {
	d.text = text
	for {
		line := nextLine(text[d.scanned:])
		if line == "" {
			return
		}
		partial := d.scanned > 0 && text[d.scanned-1] != '\n'
		if l := d.format.scan(line, d.scanned-d.pieces[len(d.pieces)-1].start, partial); l != nil {
			d.pieces = append(d.pieces, piece{d.scanned, partial, l})
		}
		d.scanned += len(line)
	}
}

// nextLine returns the first line, or the start of a long one, or nothing if more text could change the answer.
func nextLine(text string) string {
	if i := strings.IndexByte(text[:min(len(text), longLine+2)], '\n'); i >= 0 {
		return text[:i+1]
	}
	if len(text) < longLine+2 {
		return ""
	}
	if i := strings.LastIndexByte(text[:longLine], ' '); i > longLine/2 {
		return text[:i+1]
	}
	end := longLine
	for end > longLine-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Len is the number of pieces, which is at least one.
func (d *Document) Len() int { return len(d.pieces) }

// Source is the text of a piece.
func (d *Document) Source(i int) string {
	text := d.text
	if i+1 < len(d.pieces) {
		text = text[:d.pieces[i+1].start]
	}
	return text[d.pieces[i].start:]
}

// Rows lays out a piece.
func (d *Document) Rows(ink *Ink, i, width int) []Row {
	d.colours.budget = colourTime
	return d.rows(ink, i, width)
}

func (d *Document) rows(ink *Ink, i, width int) []Row {
	text := d.Source(i)
	if d.pieces[i].start == 0 {
		text = strings.TrimPrefix(text, "\ufeff")
	}
	rows := d.pieces[i].layout(painter{ink, &d.colours}, strings.ReplaceAll(text, "\r\n", "\n"), max(width, 1))
	if len(rows) > 0 && d.pieces[i].partial {
		rows[0].Wrapped = true
	}
	if n := len(rows) - 1; n >= 0 && strings.HasSuffix(text, " ") && !strings.HasSuffix(rows[n].Text()+rows[n].space, " ") {
		rows[n].space = " " // Markdown drops the space at which a long line was cut.
	}
	return rows
}

func (d *Document) lines(ink *Ink, width int) []string {
	d.colours.budget = colourTime
	var lines []string
	for i := range d.pieces {
		for _, row := range d.rows(ink, i, width) {
			lines = append(lines, row.String())
		}
	}
	return lines
}
