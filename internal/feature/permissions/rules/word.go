package rules

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is what can be known of a shell word without running anything.
type word struct {
	// text is the word less its quotes and expansions.
	text string
	// vague says that only head and tail are known: the middle may be anything.
	vague      bool
	head, tail string
	// expands says that it has a variable or a substitution.
	expands bool
	// many says that it may become any number of words, each with that head and
	// tail. With splits, they need have neither.
	many, splits bool
}

func anyWords() word { return word{vague: true, many: true, splits: true} }

func literal(text string) word { return word{text: text, head: text, tail: text} }

func (w word) is(text string) bool { return !w.vague && w.text == text }

func (w word) isOption() bool { return !w.splits && strings.HasPrefix(w.head, "-") }

// program is the name that w runs, in lower case since some file systems ignore it.
func (w word) program() (name string, known bool) {
	return strings.ToLower(path.Base(w.tail)), !w.vague || !w.many && strings.Contains(w.tail, "/")
}

func wordsOf(sources []*syntax.Word) []word {
	words := make([]word, len(sources))
	for i, source := range sources {
		words[i] = wordOf(source)
	}
	return words
}

func wordOf(source *syntax.Word) word {
	r := reading{bracket: -1, brace: -1}
	for _, part := range source.Parts {
		r.add(part, false)
	}
	r.text = string(r.bytes)
	if !r.vague {
		return literal(r.text)
	}
	r.head, r.tail = r.text[:r.from], r.text[r.to:]
	return r.word
}

// reading is a word under construction.
type reading struct {
	word
	bytes []byte
	// from and to bound the vague middle.
	from, to int
	// bracket and brace are where the first of each opened, and list is whether a
	// comma or a range has followed the brace.
	bracket, brace int
	list           bool
}

// blur makes the word vague from an offset to its end so far.
func (r *reading) blur(from int, many bool) {
	if !r.vague || from < r.from {
		r.from = from
	}
	r.vague, r.to, r.many = true, len(r.bytes), r.many || many
}

func (r *reading) expansion(splits bool) {
	r.blur(len(r.bytes), splits)
	r.expands, r.splits = true, r.splits || splits
}

func (r *reading) add(part syntax.WordPart, quoted bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		r.addText(part.Value, quoted)
	case *syntax.SglQuoted:
		if part.Dollar && strings.Contains(part.Value, `\`) {
			r.expansion(false)
		} else {
			r.bytes = append(r.bytes, part.Value...)
		}
	case *syntax.DblQuoted:
		for _, inner := range part.Parts {
			r.add(inner, true)
		}
	case *syntax.ParamExp:
		// Even in quotes "$@" is many words, and the longer forms can hold it.
		r.expansion(!quoted || !plainParameter(part) || part.Param.Value == "@")
	case *syntax.ProcSubst:
		r.bytes = append(r.bytes, "/dev/fd/"...)
		r.expansion(false)
	default:
		r.expansion(!quoted)
	}
}

func (r *reading) addText(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		c, at := text[i], len(r.bytes)
		if c == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
			r.bytes = append(r.bytes, text[i])
			continue
		}
		r.bytes = append(r.bytes, c)
		switch {
		case quoted:
		case c == '*' || c == '?':
			r.blur(at, true)
		case c == '[' && r.bracket < 0:
			r.bracket = at
		case c == ']' && r.bracket >= 0:
			r.blur(r.bracket, true)
		case c == '{' && r.brace < 0:
			r.brace = at
		case r.brace >= 0 && (c == ',' || strings.HasPrefix(text[i:], "..")):
			r.list = true
		case c == '}' && r.list:
			r.blur(r.brace, true)
		}
	}
}

// plainParameter reports whether p is just $name or ${name}.
func plainParameter(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && p.Index == nil && p.Slice == nil && p.Repl == nil && p.Exp == nil
}
