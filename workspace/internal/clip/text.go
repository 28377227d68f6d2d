// Package clip turns output of any size and content into bounded, plain text.
package clip

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapes matches terminal control sequences. None spans lines, so a stray
// introducer in binary output cannot swallow the text after it.
var escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_^X][^\x07\x1b\n]*(\x07|\x1b\\)|[()][0-9A-B]|[78=>cM])`)

// Clean returns output as valid UTF-8 that does nothing to a terminal. Escape
// sequences are dropped, CR ends a line, and other controls become symbols.
func Clean(output []byte) string {
	if bytes.IndexByte(output, '\x1b') >= 0 {
		output = escapes.ReplaceAll(output, nil)
	}
	text := strings.ReplaceAll(strings.ToValidUTF8(string(output), "\uFFFD"), "\r\n", "\n")
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || !unicode.IsControl(r):
			return r
		case r == '\r':
			return '\n'
		case r < ' ':
			return '␀' + r
		}
		return utf8.RuneError
	}, text)
}

// Prefix returns at most the first n bytes of b, cut between characters.
func Prefix(b []byte, n int) []byte {
	if len(b) <= n {
		return b
	}
	return wholeRunes(b[:n])
}

// suffix returns at most the last n bytes of b, cut between characters.
func suffix(b []byte, n int) []byte {
	b = b[max(0, len(b)-n):]
	for i := 1; i < utf8.UTFMax && len(b) > 0 && !utf8.RuneStart(b[0]); i++ {
		b = b[1:]
	}
	return b
}

// wholeRunes drops an unfinished character from the end of b.
func wholeRunes(b []byte) []byte {
	for i := len(b) - 1; i >= max(0, len(b)-utf8.UTFMax); i-- {
		if utf8.RuneStart(b[i]) {
			if !utf8.FullRune(b[i:]) {
				return b[:i]
			}
			break
		}
	}
	return b
}

// Around returns about n bytes of a line, including those at offset at, and
// says how many it left out on each side.
func Around(line []byte, at, n int) string {
	var before, after string
	if start := min(at-n/4, len(line)-n); start > 0 {
		rest := suffix(line, len(line)-start)
		before, line = Gap(len(line)-len(rest)), rest
	}
	if kept := Prefix(line, n); len(kept) < len(line) {
		after, line = Gap(len(line)-len(kept)), kept
	}
	return before + strings.ToValidUTF8(string(line), "\uFFFD") + after
}

// Gap stands in for n bytes of text.
func Gap(n int) string { return fmt.Sprintf("[… %d bytes left out …]", n) }
