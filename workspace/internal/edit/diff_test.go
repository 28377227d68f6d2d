package edit

import (
	"strings"
	"testing"
)

func TestADiffHidesNoChange(t *testing.T) {
	for _, c := range [][3]string{
		{"", "x\x1b]0;title\a\x1b[31m\r!\n", "+x␛]0;title␇␛[31m␍!\n"},
		{"a\n", "a\r\n", "[line endings changed: CRLF, were LF]\n"},
		{"a\r\nb\n", "a\nb\r\n", "[line endings changed]\n"},
		{"a\n", "\ufeffa\n", "byte order mark changed]\n"},
	} {
		if got := Diff("f", []byte(c[0]), []byte(c[1])); !strings.HasSuffix(got, c[2]) {
			t.Errorf("%q to %q: %q", c[0], c[1], got)
		}
	}
}
