package edit

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Span replaces the bytes from Start to End of a file's [Text].
type Span struct {
	Start, End int
	New        string
}

// Text returns a file as UTF-8, with its own line endings and no byte order mark. A byte
// that is not UTF-8 becomes "?", which keeps every offset. plain says that it is the file's very bytes.
func Text(name string, file []byte) (text string, plain bool, _ error) {
	text, form, err := decode(name, file)
	if form.foreign {
		valid := []byte(text)
		for i, r := range text {
			if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
				valid[i] = '?'
			}
		}
		text = string(valid)
	}
	return text, text == string(file), err
}

// Splice replaces spans, which are in order and do not overlap. All else keeps its bytes.
func Splice(name string, file []byte, spans []Span) ([]byte, error) {
	text, form, err := decode(name, file)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	done, crlf := 0, mostlyCRLF(text)
	for _, s := range spans {
		if s.Start < done || s.End < s.Start || s.End > len(text) {
			return nil, fmt.Errorf("the changes to %s overlap, or lie outside it", name)
		} else if err := form.accepts(name, Replacement{text[s.Start:s.End], s.New, false}); err != nil {
			return nil, fmt.Errorf("a change %w", err)
		}
		if crlf && !strings.HasSuffix(text[:s.Start], "\r") {
			s.New = withCRLF(withLF(s.New))
		}
		out.WriteString(text[done:s.Start] + s.New)
		if done = s.End; out.Len()+len(text)-done > MaxSize {
			return nil, fmt.Errorf("the changes would make %s larger than %d MiB", name, MaxSize>>20)
		}
	}
	return form.encode(out.String() + text[done:])
}

func mostlyCRLF(text string) bool { return 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") }
