// Package match finds the lines that match a regular expression. Package regexp
// can say where a match is and what it captured, and is slow for it; this only
// says which lines, by a scan for literals and then a lazily built DFA.
package match

import (
	"bytes"
	"context"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/workspace/internal/lines"
)

const maxProgram = 20_000 // instructions

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	program *syntax.Prog
	needles []needle // every match holds one of these, if there are any
}

// Compile parses an expression in the syntax of package regexp.
func Compile(expression string) (*Pattern, error) {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf(`%w; patterns are RE2, which has no lookaround or backreferences, and a literal ( [ { . * + ? needs a backslash`, err)
	}
	if needsNewline(parsed) {
		return nil, fmt.Errorf("the pattern spans lines, and lines are matched one at a time; search for one of them, with context")
	}
	p := &Pattern{needles: needlesOf(parsed)}
	if p.program, err = syntax.Compile(parsed.Simplify()); err != nil {
		return nil, err
	}
	if len(p.program.Inst) > maxProgram {
		return nil, fmt.Errorf("the pattern is too large; split it into several searches")
	}
	return p, nil
}

func needsNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return strings.ContainsRune(string(re.Rune), '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsNewline)
	}
	return false
}

// Matcher searches with a [Pattern], for one goroutine at a time.
type Matcher struct {
	dfa     *dfa
	needles []needle
	next    []int // where each needle next occurs
}

// Matcher returns a new matcher. It gets faster as it is used. Once ctx has
// ended, its answers mean nothing.
func (p *Pattern) Matcher(ctx context.Context) *Matcher {
	return &Matcher{dfa: newDFA(ctx, p.program), needles: p.needles, next: make([]int, len(p.needles))}
}

// Lines calls yield with the bounds of each matching line of text, until it
// returns false. A line ends before its LF or CRLF; end is past that ending.
func (m *Matcher) Lines(text []byte, yield func(start, end int) bool) {
	for i := range m.next {
		m.next[i] = -1
	}
	for start := 0; start < len(text); {
		at := m.candidate(text, start)
		if at == len(text) {
			return
		}
		start += bytes.LastIndexByte(text[start:at], '\n') + 1
		end := len(text)
		if i := bytes.IndexByte(text[at:], '\n'); i >= 0 {
			end = at + i + 1
		}
		if m.End(lines.TrimEnding(text[start:end])) >= 0 && !yield(start, end) {
			return
		}
		start = end
	}
}

// End returns an offset just past the end of the line's earliest match, or -1.
func (m *Matcher) End(line []byte) int { return m.dfa.run(line) }

// candidate returns an offset in the first line at or after from that may match.
func (m *Matcher) candidate(text []byte, from int) int {
	if len(m.needles) == 0 {
		return from
	}
	for i, at := range m.next {
		if at < from {
			m.next[i] = from + m.needles[i].index(text[from:])
		}
	}
	return slices.Min(m.next)
}
