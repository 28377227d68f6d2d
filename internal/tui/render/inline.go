package render

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

// inline appends the text inside parent.
func (g page) inline(spans []Span, parent ast.Node, p Pen) []Span {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Text:
			spans = append(spans, Span{g.text(n), p})
		case *ast.CodeSpan:
			if g.color {
				spans = g.inline(spans, n, p+g.code)
			} else {
				spans = append(g.inline(append(spans, Span{"`", p}), n, p), Span{"`", p})
			}
		case *ast.Emphasis:
			if name := g.dunder(n); name != "" {
				spans = append(spans, Span{name, p})
			} else if n.Level == 1 {
				spans = g.inline(spans, n, p+Italic)
			} else {
				spans = g.inline(spans, n, p+Bold)
			}
		case *gfm.Strikethrough:
			spans = g.inline(spans, n, p+Strike)
		case *gfm.TaskCheckBox:
			if n.IsChecked {
				spans = append(spans, Span{"[x] ", g.Good})
			} else {
				spans = append(spans, Span{"[ ] ", g.Dim})
			}
		case *ast.AutoLink:
			spans = append(spans, Span{string(n.Label(g.src)), p + g.link})
		case *ast.Link:
			spans = append(spans, g.anchor(n, n.Destination, p)...)
		case *ast.Image:
			spans = append(spans, g.anchor(n, n.Destination, p)...)
		default:
			spans = g.inline(spans, n, p)
		}
	}
	return spans
}

// dunder returns a name such as __init__, which Markdown would make bold.
func (g page) dunder(n *ast.Emphasis) string {
	first, starts := n.FirstChild().(*ast.Text)
	last, ends := n.LastChild().(*ast.Text)
	if n.Level != 2 || !starts || !ends || first.Segment.Start < g.lead+2 || g.src[first.Segment.Start-1] != '_' {
		return ""
	}
	name := string(g.src[first.Segment.Start:last.Segment.Stop])
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return ""
	}
	return "__" + name + "__"
}

func (g page) text(n *ast.Text) string {
	value := g.src[min(max(n.Segment.Start, g.lead), n.Segment.Stop):n.Segment.Stop]
	if g.lead > 0 && n.Segment.Stop <= g.lead && g.inTable(n) {
		value = n.Segment.Value(g.src) // It is measured, though not shown.
	}
	switch {
	case n.IsRaw() && g.inTable(n):
		return strings.ReplaceAll(string(value), `\|`, "|")
	case n.IsRaw():
		return strings.ReplaceAll(string(value), "\n", " ")
	case bytes.Contains(value, []byte("<br")) && g.inTable(n): // a cell has no other way to break a line
		return strings.NewReplacer("<br>", "\n", "<br/>", "\n", "<br />", "\n").Replace(unescape(value))
	case n.SoftLineBreak(), n.HardLineBreak():
		return unescape(value) + "\n"
	}
	return unescape(value)
}

func (page) inTable(n ast.Node) bool {
	for n != nil && n.Kind() != gfm.KindTableCell {
		n = n.Parent()
	}
	return n != nil
}

// unescape resolves backslashes and entities. A control character that comes of it is made visible by [Wrap].
func unescape(text []byte) string {
	var b strings.Builder
	start := 0
	flush := func(end int) { b.Write(util.ResolveEntityNames(util.ResolveNumericReferences(text[start:end]))) }
	for i := 0; i+1 < len(text); i++ {
		if text[i] == '\\' && util.IsPunct(text[i+1]) {
			flush(i)
			i++
			b.WriteByte(text[i])
			start = i + 1
		}
	}
	flush(len(text))
	return b.String()
}

// anchor always shows the address, so that a label cannot disguise it.
func (g page) anchor(n ast.Node, destination []byte, p Pen) []Span {
	label, address := g.inline(nil, n, p+g.link), unescape(destination)
	switch join(label) {
	case address:
		return label
	case "":
		return []Span{{address, p + g.link}}
	}
	return append(label, Span{" (" + address + ")", p + g.Dim})
}
