package clip

import (
	"strings"
	"unicode"
)

// Line returns a model's text as one line that is safe to print, with nothing in it that a person would not see.
func Line(text string) string {
	const joiner, nonJoiner = '\u200d', '\u200c' // some scripts are spelt with them
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) && r != joiner && r != nonJoiner {
			return -1
		}
		return r
	}, Clean([]byte(text)))), " ")
}
