package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	maxHits     = 10
	snippetSize = 240
	snippetLead = 80
)

// hit is a chunk that a query matched.
type hit struct {
	key                  key
	session, label, text string
	start                int // of text, in its entry

	score   float64
	partial bool // it lacks a term
	at      int  // the place in text of its rarest term
}

// rank returns the best chunk of each of the best entries.
func rank(hits []hit, q query, weights []float64, this int64) []hit {
	var s scorer
	for i := range hits {
		if s.score(&hits[i], q, weights); hits[i].key.session() == this {
			hits[i].score *= 1.2
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.key, a.key)) })
	var best []hit
	for _, partial := range []bool{false, true} {
		for _, h := range hits {
			sameEntry := func(b hit) bool { return b.key>>placeBits == h.key>>placeBits }
			if h.partial == partial && len(best) < maxHits && !slices.ContainsFunc(best, sameEntry) {
				best = append(best, h)
			}
		}
	}
	return best
}

// scorer holds the words of one chunk at a time, and their places.
type scorer struct {
	words  []string
	places []int
}

// score is BM25, doubled if the words stand just as the query has them.
func (s *scorer) score(h *hit, q query, weights []float64) {
	const saturation, lengthMatters, usualWords = 1.2, 0.5, 100
	s.words, s.places = s.words[:0], s.places[:0]
	for at, w := range words(h.text) {
		s.words, s.places = append(s.words, w), append(s.places, at)
	}
	length := 1 - lengthMatters + lengthMatters*float64(len(s.words))/usualWords
	rarest := 0.0
	for i, t := range q {
		count, at := s.find(t)
		h.score += weights[i] * count / (count + saturation*length)
		if count == 0 {
			h.partial = true
		} else if weights[i] > rarest {
			rarest, h.at = weights[i], at
		}
	}
	if count, at := s.find(slices.Concat(q...)); count > 0 {
		h.score, h.at = 2*h.score, at
	}
}

// find counts a term, and gives the place of its first use.
func (s *scorer) find(t term) (count float64, at int) {
	for i := len(s.words) - len(t); i >= 0; i-- {
		if s.words[i] == t[0] && slices.Equal(s.words[i:i+len(t)], t) {
			count, at = count+1, s.places[i]
		}
	}
	return count, at
}

// findings are a search's hits, best first.
type findings struct {
	hits []hit
	this int64
	// crowded says that more chunks match than were ranked.
	crowded bool
}

func (f findings) String() string {
	if len(f.hits) == 0 {
		return "No entry matches. Words match whole, so try other forms of them."
	}
	var b strings.Builder
	b.WriteString(caution + "\n")
	for _, h := range f.hits {
		from := boundary(h.text, h.at-snippetLead)
		fmt.Fprintf(&b, "\nentry %d", h.key.entry())
		if h.key.session() != f.this {
			fmt.Fprintf(&b, ", session %s", h.session)
		}
		if offset := h.start + from; offset > pageSize/2 {
			fmt.Fprintf(&b, ", offset %d", offset)
		}
		if h.partial {
			h.label += "; only some of the words"
		}
		fmt.Fprintf(&b, " (%s)\n> %s\n", h.label, oneLine(h.text[from:boundary(h.text, from+snippetSize)]))
	}
	if f.crowded {
		b.WriteString("\nMany entries match, and only the latest were ranked. Add words, or quote a phrase, to reach older ones.")
	}
	return b.String()
}
