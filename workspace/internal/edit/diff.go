package edit

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/heddle-agent/heddle/internal/clip"
)

const (
	maxDiff      = 16 << 10
	maxDiffInput = 1 << 20
)

// Diff returns a unified diff for people to read: bounded, and with control characters as symbols.
func Diff(name string, before, after []byte) string {
	if max(len(before), len(after)) > maxDiffInput {
		return fmt.Sprintf("[too large to compare: %d bytes, were %d]\n", len(after), len(before))
	}
	diff := []byte(WholeDiff(name, before, after))
	if kept := clip.Prefix(diff, maxDiff); len(kept) < len(diff) {
		return fmt.Sprintf("%s\n%s\n", kept, clip.Gap(len(diff)-len(kept)))
	}
	return string(diff)
}

// WholeDiff is Diff for someone who must approve a change, so it leaves nothing out.
func WholeDiff(name string, before, after []byte) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || !unicode.IsControl(r):
			return r
		case r < ' ':
			return '␀' + r
		}
		return unicode.ReplacementChar
	}, unified(name, before, after))
}

func unified(name string, before, after []byte) string {
	old, was, _ := decode(name, before)
	now, is, _ := decode(name, after)
	name = strings.TrimPrefix(name, "/")
	diff := udiff.Unified(quote("a/"+name), quote("b/"+name), withLF(old), withLF(now))
	switch a, b := endings(old), endings(now); {
	case a != b && a != "" && b != "":
		return fmt.Sprintf("[line endings changed: %s, were %s]\n", b, a) + diff
	case diff == "" && old != now:
		return "[line endings changed]\n"
	case diff == "" && !bytes.Equal(before, after), old != "" && now != "" && was.bom != is.bom:
		return "[the encoding or its byte order mark changed]\n" + diff
	}
	return diff
}

// endings names a text's line endings, which its hunks do not show.
func endings(text string) string {
	switch all, crlf := strings.Count(text, "\n"), strings.Count(text, "\r\n"); {
	case all == 0:
		return ""
	case crlf == 0:
		return "LF"
	case crlf == all:
		return "CRLF"
	}
	return "mixed"
}

// quote writes a name as git does with core.quotePath off, and also escapes what cannot be printed.
func quote(name string) string {
	const special, letters = "\a\b\t\n\v\f\r\"\\", `abtnvfr"\`
	var out []byte
	for rest := name; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch i := strings.IndexRune(special, r); {
		case i >= 0:
			out = append(out, '\\', letters[i])
		case r != utf8.RuneError && unicode.IsGraphic(r):
			out = append(out, rest[:size]...)
		default:
			for i := range size {
				out = fmt.Appendf(out, `\%03o`, rest[i])
			}
		}
		rest = rest[size:]
	}
	if len(out) == len(name) {
		return name
	}
	return `"` + string(out) + `"`
}
