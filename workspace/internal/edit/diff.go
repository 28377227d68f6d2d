package edit

import (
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

// Diff returns a unified diff for people to read: bounded, and safe on a terminal.
func Diff(name string, before, after []byte) string {
	if max(len(before), len(after)) > maxDiffInput {
		return fmt.Sprintf("[too large to compare: %d bytes, were %d]\n", len(after), len(before))
	}
	diff := []byte(clip.Clean([]byte(unified(name, before, after))))
	if kept := clip.Prefix(diff, maxDiff); len(kept) < len(diff) {
		return fmt.Sprintf("%s\n%s\n", kept, clip.Gap(len(diff)-len(kept)))
	}
	return string(diff)
}

// WholeDiff is Diff for someone who must approve a change, so it leaves nothing
// out: control characters are shown, and not removed.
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
	old, _, _ := decode(name, before)
	now, _, _ := decode(name, after)
	name = strings.TrimPrefix(name, "/")
	return udiff.Unified(quote("a/"+name), quote("b/"+name), withLF(old), withLF(now))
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
