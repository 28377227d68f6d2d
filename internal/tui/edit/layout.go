package edit

import (
	"fmt"
	"sort"
	"strings"

	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"

	"github.com/heddle-agent/heddle/internal/transcript"
)

// row is the range of the text on one line of the screen, without its newline.
type row struct{ from, to int }

// SetWidth sets the cells in a row. The last is kept for the caret.
func (b *Buffer) SetWidth(width int) {
	if width != b.width {
		b.width, b.rows = width, nil
	}
}

// Observe follows Bubble Tea's renderer, which counts by whole characters once the terminal says that it can.
func (b *Buffer) Observe(report tea.ModeReportMsg) {
	if v := report.Value; report.Mode == ansi.ModeUnicodeCore && (v.IsSet() || v == ansi.ModeReset) {
		b.method = ansi.GraphemeWidth
	}
}

// Rows is how many rows the text takes, and at least one.
func (b *Buffer) Rows() int { return len(b.layout()) }

// Row draws a row, with each long insertion as a label in the given style.
func (b *Buffer) Row(y int, label lipgloss.Style) string {
	r := b.layout()[y]
	return b.draw(r.from, r.to, label)
}

// Cursor is the caret's cell.
func (b *Buffer) Cursor() (x, y int) {
	rows := b.layout()
	y = sort.Search(len(rows), func(i int) bool { return rows[i].from > b.caret }) - 1
	return b.method.StringWidth(b.draw(rows[y].from, b.caret, lipgloss.Style{})), y
}

// MoveRows moves the caret up or down, and reports whether there was a row to go to.
func (b *Buffer) MoveRows(delta int) bool {
	x, y := b.Cursor()
	if y += delta; y < 0 || y >= len(b.rows) {
		return false
	}
	if b.goal > 0 {
		x = b.goal - 1
	}
	r := b.rows[y]
	wrapped := y+1 < len(b.rows) && b.rows[y+1].from == r.to // then its end is the next row's start
	at, used := r.from, 0
	for _, cluster := range Clusters(b.text[r.from:r.to]) {
		if used += b.method.StringWidth(b.cell(at, cluster)); used > x || wrapped && at+len(cluster) == r.to {
			break
		}
		at += len(cluster)
	}
	b.moveTo(at)
	b.goal = x + 1
	return true
}

func (b *Buffer) room() int { return max(b.width-1, 1) }

func (b *Buffer) cell(offset int, cluster string) string {
	switch {
	case cluster == foldMark:
		return Clip(b.folds[b.foldsBefore(offset)].label, b.room())
	case len(cluster) == 1 && cluster[0] >= ' ' && cluster[0] <= '~':
		return cluster
	}
	return Clip(glyph(cluster), b.room())
}

func (b *Buffer) draw(from, to int, label lipgloss.Style) string {
	var line strings.Builder
	for i, cluster := range Clusters(b.text[from:to]) {
		cell := b.cell(from+i, cluster)
		if cluster == foldMark {
			cell = label.Render(cell)
		}
		line.WriteString(cell)
	}
	return line.String()
}

func (b *Buffer) layout() []row {
	if b.rows != nil {
		return b.rows
	}
	from := b.floor()
	for line := range strings.SplitSeq(b.text[from:], "\n") {
		end := from + len(line)
		for {
			to := b.wrap(from, end)
			b.rows = append(b.rows, row{from, to})
			if from = to; to == end {
				break
			}
		}
		from++
	}
	return b.rows
}

// wrap finds where the row that starts at from ends: after a space or a wide character if it can.
func (b *Buffer) wrap(from, end int) int {
	used, gap := 0, 0
	for i, cluster := range Clusters(b.text[from:end]) {
		width := Width(b.cell(from+i, cluster))
		if used += width; used > b.room() {
			if gap > 0 && width == 1 {
				return from + gap
			}
			return from + i
		}
		if cluster == " " || width > 1 {
			gap = i + len(cluster)
		}
	}
	return end
}

func foldLabel(text string) string {
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	return fmt.Sprintf("[pasted: %s, %s]", transcript.Count(lines, "line"), humanize.Bytes(uint64(len(text))))
}
