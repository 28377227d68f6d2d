package memory

import (
	"crypto/sha256"
	"encoding/hex"
	"hash/fnv"
	"slices"
	"strings"
	"unicode"
)

// identify gives texts the same id if they differ only in case, spacing or a full stop.
func identify(text string) string {
	sum := sha256.Sum256([]byte(strings.TrimRight(strings.ToLower(text), ".")))
	return hex.EncodeToString(sum[:4])
}

// gist is the telling words of a text, as a sorted set of hashes. They are so short
// that each stands for many words: a gist recognises a text, and does not hold it.
type gist []uint16

const filler = " a also an and are as at be by for from in is it its of on or that the this to was we with you "

func gistOf(text string) (g gist) {
	add := func(word []rune) {
		if len(word) == 0 || strings.Contains(filler, " "+string(word)+" ") {
			return
		}
		h := fnv.New32a()
		h.Write([]byte(stem(string(word))))
		g = append(g, uint16(h.Sum32()>>16^h.Sum32()))
	}
	var word []rune
	for _, r := range strings.ToLower(text) {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai): // written without spaces
			add(word)
			add([]rune{r})
			word = nil
		case unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark):
			word = append(word, r)
		default:
			add(word)
			word = nil
		}
	}
	add(word)
	slices.Sort(g)
	return slices.Compact(g)
}

func stem(word string) string {
	for _, ending := range []string{"ing", "ed", "s", "e"} {
		if rest, ok := strings.CutSuffix(word, ending); ok && len(rest) > 2 {
			word = rest
		}
	}
	return word
}

// echoes reports whether g has most of the words of the other, or has few besides them.
func (g gist) echoes(other gist) bool {
	shared := 0
	for _, word := range g {
		if _, found := slices.BinarySearch(other, word); found {
			shared++
		}
	}
	return shared > 0 && 3*shared >= 2*len(other) || shared > 2 && 4*shared >= 3*len(g)
}

func (g gist) echoesAny(others []gist) bool { return slices.ContainsFunc(others, g.echoes) }
