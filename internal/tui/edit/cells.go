package edit

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-agent/heddle/internal/transcript"
)

// Cluster returns the first character of text, with the marks that belong to it.
func Cluster(text string) string {
	if text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf) {
		return text[:1]
	}
	cluster, _ := ansi.FirstGraphemeCluster(text, ansi.WcWidth)
	return cluster
}

// Clusters yields each character of text with its offset.
func Clusters(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := 0; i < len(text); {
			cluster := Cluster(text[i:])
			if !yield(i, cluster) {
				return
			}
			i += len(cluster)
		}
	}
}

// Width is the most cells that plain text can take. Terminals disagree about emoji sequences.
func Width(text string) (width int) {
	for _, cluster := range Clusters(text) {
		if len(cluster) == 1 {
			width++
		} else {
			width += max(ansi.StringWidth(cluster), ansi.StringWidthWc(cluster))
		}
	}
	return width
}

// Clip cuts plain text to a width, ending it with an ellipsis if any is lost.
func Clip(text string, width int) string {
	if Width(text) <= width {
		return text
	}
	if width <= 0 {
		return ""
	}
	for i, cluster := range Clusters(text) {
		if width -= Width(cluster); width < 1 {
			return text[:i] + "…"
		}
	}
	return text
}

// Flat is the start of anyone's text, harmless and on one line. Indentation is kept.
func Flat(text string) string {
	const most = 1024
	return transcript.Safe(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, text[:min(len(text), most)]))
}

// glyph is how a character is drawn: harmless, and taking a cell so that the caret can be seen to pass it.
func glyph(cluster string) string {
	r, _ := utf8.DecodeRuneInString(cluster)
	switch {
	case r >= ' ' && r <= '~':
		return cluster
	case r == '\t':
		return "    "
	case unicode.IsControl(r):
		return transcript.Safe(cluster)
	case unicode.In(r, unicode.M, unicode.Sk) && Cluster("◌"+cluster) != "◌":
		return "◌" + cluster
	case unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp), ansi.StringWidthWc(cluster) == 0:
		return "\ufffd"
	}
	return cluster
}
