package picker

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sahilm/fuzzy"
	"golang.org/x/text/unicode/norm"

	"github.com/heddle-agent/heddle/internal/tui/edit"
)

// The scores of a word that is found whole. Among equals the caller's order, often by recency, stands.
// A scattered match scores between inDetail and within.
const (
	inDetail = -1 << 20
	within   = 1 << 20
	atStart  = 2 << 20
	exact    = 3 << 20
)

// Rank returns the indexes of the texts that match a query, best first.
func Rank(query string, texts []string) []int {
	entries := make([]entry, len(texts))
	for i, text := range texts {
		entries[i].label = lower(clean(text))
	}
	return rank(words(query), entries)
}

// rank keeps the entries that match every word. Details are long enough to hold almost any scattered letters,
// so they match only whole words.
func rank(words []string, entries []entry) (order []int) {
	scores := make([]int, len(entries))
next:
	for i := range entries {
		for _, word := range words {
			score, marks := match(word, entries[i].label)
			if marks == nil {
				if !strings.Contains(entries[i].rest, word) {
					continue next
				}
				score = inDetail
			}
			scores[i] += score
		}
		order = append(order, i)
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return order
}

// match scores a word in text, and gives the offsets that it matched, or nil.
func match(word, text string) (score int, marks []int) {
	at := strings.Index(text, word)
	switch {
	case word == text:
		score = exact
	case at == 0:
		score = atStart
	case at > 0:
		score = within
	default:
		if found := fuzzy.FindNoSort(word, []string{text}); len(found) > 0 {
			return min(max(found[0].Score, inDetail+1), within-1), found[0].MatchedIndexes
		}
		return 0, nil
	}
	marks = make([]int, 0, len(word))
	for i := range word {
		marks = append(marks, at+i)
	}
	return score, marks
}

func words(query string) []string { return strings.Fields(lower(clean(query))) }

func clean(text string) string { return norm.NFC.String(edit.Flat(text)) }

// lower keeps every offset, so that a match in its result can be marked in text.
func lower(text string) string {
	return strings.Map(func(r rune) rune {
		if small := unicode.ToLower(r); utf8.RuneLen(small) == utf8.RuneLen(r) {
			return small
		}
		return r
	}, text)
}
