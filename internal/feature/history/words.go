package history

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// words yields each word of text, folded, with its place. Index, query and
// ranking all split text here, so they cannot disagree. In scripts written
// without spaces each character is a word, and a run of them is found as a phrase.
func words(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := 0; i < len(text); {
			start, ascii := i, true
			for i < len(text) {
				if c := text[i]; c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' {
					i++
					continue
				} else if c < utf8.RuneSelf {
					break
				}
				r, size := utf8.DecodeRuneInString(text[i:])
				alone := unspaced(r)
				if !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || alone && i > start {
					break
				}
				if i, ascii = i+size, false; alone {
					break
				}
			}
			if i == start {
				_, size := utf8.DecodeRuneInString(text[i:])
				i += size
				continue
			}
			word := text[start:i]
			if !ascii {
				word = norm.NFKC.String(word)
			}
			if !yield(start, strings.ToLower(word)) {
				return
			}
		}
	}
}

func unspaced(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func wordList(text string) (list []string) {
	for _, w := range words(text) {
		list = append(list, w)
	}
	return list
}

// A term is words that must stand side by side: a quoted phrase, or a piece of
// code such as foo.bar.
type term []string

// match is the term in FTS5's syntax. No word holds a quote, so none is an operator.
func (t term) match() string { return `"` + strings.Join(t, " ") + `"` }

type query []term

const (
	maxTerms     = 12
	maxTermWords = 32
)

// parse reads any text as a query. Of too many terms it keeps the longest,
// which tell the most.
func parse(text string) query {
	var q query
	seen := map[string]bool{}
	pieces := strings.Split(text, `"`)
	for i, piece := range pieces {
		fields := []string{piece}
		if quoted := i%2 == 1 && i < len(pieces)-1; !quoted {
			fields = strings.Fields(piece)
		}
		for _, field := range fields {
			t := term(wordList(field))
			if t = t[:min(len(t), maxTermWords)]; len(t) > 0 && !seen[t.match()] {
				q, seen[t.match()] = append(q, t), true
			}
		}
	}
	if len(q) > maxTerms {
		slices.SortStableFunc(q, func(a, b term) int { return cmp.Compare(len(b.match()), len(a.match())) })
	}
	return q[:min(len(q), maxTerms)]
}

// match asks FTS5 for all of the terms.
func (q query) match() string {
	var b strings.Builder
	for _, t := range q {
		b.WriteString(t.match() + " ")
	}
	return b.String()
}
