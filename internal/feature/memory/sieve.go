package memory

import (
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/record"
)

// sieve keeps distillation from being fed its own output, or what a person has had forgotten.
type sieve struct {
	// known is what the memory has, or has told this session. A reply that says it again is no new evidence.
	known []gist
	// unwanted is what has been forgotten, and barred the session's runs that gave any of it.
	unwanted []gist
	barred   []record.RunID
}

func newSieve(b book, session string) *sieve {
	s := &sieve{}
	for _, m := range b.list() {
		s.known = append(s.known, gistOf(m.Text))
	}
	for _, f := range b.Forgotten {
		if s.unwanted = append(s.unwanted, f.Gist); f.Session == session {
			s.barred = append(s.barred, f.Run)
		}
	}
	return s
}

// hear notes the items that an entry quotes, which may since have left the memory, and reports whether it has any.
func (s *sieve) hear(e record.Entry) bool {
	if e.Message == nil {
		return false
	}
	items := quoted(e.Message.Text())
	for _, text := range items {
		g := gistOf(text)
		if !slices.ContainsFunc(s.known, func(other gist) bool { return slices.Equal(g, other) }) {
			s.known = append(s.known, g)
		}
	}
	return len(items) > 0
}

// sift takes the echoes out. A person's words are not held to what is known, since they may correct it.
func (s *sieve) sift(all slice) (kept slice) {
	for _, said := range all {
		if slices.Contains(s.barred, said.run) {
			continue
		}
		if !said.person {
			said.known = s.known
		}
		var text strings.Builder
		for line := range strings.Lines(said.text) {
			if len(quoted(line)) > 0 {
				continue
			}
			for sentence := range strings.SplitAfterSeq(line, ". ") {
				if g := gistOf(sentence); !g.echoesAny(said.known) && !g.echoesAny(s.unwanted) {
					text.WriteString(sentence)
				}
			}
		}
		if said.text = strings.TrimSpace(text.String()); said.text != "" {
			kept = append(kept, said)
		}
	}
	return kept
}
