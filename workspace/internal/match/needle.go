package match

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// byFrequency lists the bytes of source code, the commonest first. Those that
// it leaves out are rarer than all of them.
const byFrequency = " e\tt0rnaios,lc.ud()fpm/x1_=g\"h2bvSA:yTERIC{}3O46-N8PLMD5wk*F97[]UBV;G'WXH<>!&+\\zq|KYj#%`Z$QJ"

const (
	maxNeedles = 12
	maxCost    = 60_000 // past it, the DFA alone is as fast
)

// needle is a literal, found by scanning for its rarest byte.
type needle struct {
	text   []byte
	fold   bool // text is ASCII, and its case is ignored
	offset int  // of the rarest byte
	rarest byte
}

// index returns the offset of the needle in text, or len(text).
func (n *needle) index(text []byte) int {
	last := len(text) - len(n.text) + n.offset
	for at := n.offset; at <= last; at++ {
		i := bytes.IndexByte(text[at:last+1], n.rarest)
		if i < 0 {
			break
		}
		at += i
		found := text[at-n.offset:][:len(n.text)]
		if n.fold && bytes.EqualFold(found, n.text) || found[0] == n.text[0] && bytes.Equal(found, n.text) {
			return at - n.offset
		}
	}
	return len(text)
}

// frequency estimates how often c occurs in a million bytes.
func frequency(c byte) int {
	if rank := strings.IndexByte(byFrequency, c); rank >= 0 {
		return 100_000 * 8 / (8 + rank*rank/4 + rank)
	}
	return 200
}

// cost estimates the work of a search by needles: the stops of each scan, and
// the lines that a very short needle sends to the DFA in vain.
func cost(needles []needle) (total int) {
	for _, n := range needles {
		total += 500 + frequency(n.rarest)*(1+8/(len(n.text)*len(n.text)))
	}
	return total
}

// needlesOf returns literals of which every match of re holds one, or nil.
func needlesOf(re *syntax.Regexp) (needles []needle) {
	switch re.Op {
	case syntax.OpLiteral:
		needles = literalNeedles(re.Rune, re.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if re.Op != syntax.OpRepeat || re.Min > 0 {
			needles = needlesOf(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			needles = cheaper(needles, needlesOf(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more := needlesOf(sub)
			if more == nil {
				return nil
			}
			needles = append(needles, more...)
		}
	}
	if len(needles) > maxNeedles || cost(needles) > maxCost {
		return nil
	}
	return needles
}

func cheaper(a, b []needle) []needle {
	if a == nil || b != nil && cost(b) < cost(a) {
		return b
	}
	return a
}

func literalNeedles(literal []rune, fold bool) (best []needle) {
	// Bytes cannot stand for U+FFFD, which any invalid byte matches, nor for a
	// letter with a case outside ASCII, as even k and s have.
	unusable := func(r rune) bool {
		return r == utf8.RuneError || fold && (r >= utf8.RuneSelf || strings.ContainsRune("kKsS", r))
	}
	for run := range strings.FieldsFuncSeq(string(literal), unusable) {
		text := []byte(run)
		for i, c := range text {
			cases := []byte{c}
			if fold {
				cases = slices.Compact([]byte{byte(unicode.ToLower(rune(c))), byte(unicode.ToUpper(rune(c)))})
			}
			var needles []needle
			for _, rarest := range cases {
				needles = append(needles, needle{offset: i, rarest: rarest, fold: fold, text: text})
			}
			best = cheaper(best, needles)
		}
	}
	return best
}
