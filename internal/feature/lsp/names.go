package lsp

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/heddle-agent/heddle/internal/feature/lsp/client"
)

func inWord(r rune) bool {
	return r == '_' || r == '$' || unicode.In(r, unicode.L, unicode.N, unicode.M)
}

// words splits a name such as "store.(*DB).Get" or "db::get" at whatever qualifies it.
func words(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !inWord(r) })
}

// name is a symbol's name as a model gave it.
type name struct {
	// written ends with word.
	written, word string
	qualifiers    []string
}

func parseName(text string) (n name, ok bool) {
	all := words(text)
	if len(all) == 0 {
		return n, false
	}
	return name{strings.TrimFunc(text, func(r rune) bool { return !inWord(r) }), all[len(all)-1], all[:len(all)-1]}, true
}

// occurrences returns the offsets in text of phrase, where that is not part of a longer word.
func occurrences(text, phrase string) (offsets []int) {
	for at := 0; ; at++ {
		i := strings.Index(text[at:], phrase)
		if i < 0 {
			return offsets
		}
		at += i
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		if after, _ := utf8.DecodeRuneInString(text[at+len(phrase):]); !inWord(before) && !inWord(after) {
			offsets = append(offsets, at)
		}
	}
}

// in returns the offsets of the name's last word, wherever text has the whole of it.
func (n name) in(text string) []int {
	offsets := occurrences(text, n.written)
	for i := range offsets {
		offsets[i] += len(n.written) - len(n.word)
	}
	return offsets
}

// among returns the symbols that the name can mean. Its qualifiers must come, in order, in a
// symbol's path from top or in its containers, and those that they lead straight to are preferred.
func (n name) among(symbols []client.Symbol, top string) []client.Symbol {
	var loose, tight []client.Symbol
	for _, s := range symbols {
		own := words(s.Name)
		if len(own) == 0 || own[len(own)-1] != n.word || strings.HasPrefix(s.Name, "impl ") || strings.HasPrefix(s.Name, "impl<") {
			continue
		}
		file := strings.TrimSuffix(strings.TrimPrefix(s.Path, top), path.Ext(s.Path))
		outer := slices.Concat(words(file), words(s.Container), own[:len(own)-1])
		if !subsequence(n.qualifiers, outer) {
			continue
		}
		if loose = append(loose, s); len(n.qualifiers) > 0 && outer[len(outer)-1] == n.qualifiers[len(n.qualifiers)-1] {
			tight = append(tight, s)
		}
	}
	if tight != nil {
		return tight
	}
	return loose
}

func subsequence(part, whole []string) bool {
	for _, word := range whole {
		if len(part) > 0 && part[0] == word {
			part = part[1:]
		}
	}
	return len(part) == 0
}
