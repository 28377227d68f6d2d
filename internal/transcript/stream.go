package transcript

import (
	"strings"
	"unicode"
)

// keptOutput is how much of the end of a running call's output is sure to be kept.
const keptOutput = 64 << 10

// tidy makes text safe, and drops the blank around it that nobody would see.
func tidy(text string) string {
	return Safe(strings.TrimLeft(strings.TrimRightFunc(text, unicode.IsSpace), "\r\n"))
}

// stream tidies text that comes in pieces, to the same result however it was cut.
type stream struct {
	text strings.Builder
	// held is the space at the end, which may be the last of the text, or half of a CRLF.
	held []byte
	// epoch counts the times that the text changed other than by growing.
	epoch int
}

// take continues the text, or if the piece is whole replaces it.
func (s *stream) take(piece string, whole bool) {
	seen := strings.TrimRightFunc(piece, unicode.IsSpace)
	switch {
	case whole:
		s.set(tidy(seen))
	case seen == "":
		if len(s.held) < keptOutput {
			s.held = append(s.held, piece...)
		}
		return
	case s.text.Len() == 0:
		s.text.WriteString(tidy(string(s.held) + seen))
	default:
		s.text.WriteString(Safe(string(s.held) + seen))
	}
	s.held = append(s.held[:0], piece[len(seen):]...)
}

func (s *stream) set(text string) {
	if !strings.HasPrefix(text, s.text.String()) {
		s.text.Reset()
		s.epoch++
	}
	s.text.WriteString(text[s.text.Len():])
}

// bound keeps only the end, from the start of a line if there is one. It cuts seldom, so that cutting costs little.
func (s *stream) bound() {
	if s.text.Len() < 2*keptOutput {
		return
	}
	end := s.text.String()[s.text.Len()-keptOutput:]
	if _, lines, ok := strings.Cut(end, "\n"); ok {
		end = lines
	}
	s.text.Reset()
	s.text.WriteString(strings.ToValidUTF8(end, ""))
	s.epoch++
}
