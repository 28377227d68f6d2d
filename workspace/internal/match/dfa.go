package match

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// maxMemory bounds the states of one DFA. Past it they are dropped and built
// again, so no expression costs more than simulating its NFA would.
const maxMemory = 2 << 20

const edge = -1 // the "character" beyond either end of a line

// state is a set of threads of the NFA, between two characters.
type state struct {
	ascii [utf8.RuneSelf]*state
	other map[rune]*state

	threads []uint32
	before  rune // stands for the last character, as far as ^ and \b can tell
}

type dfa struct {
	ctx     context.Context
	program *syntax.Prog
	start   *state
	matched *state // has no transitions, so the inner loop need not test for it
	states  map[string]*state
	memory  int
	visited []bool
}

func newDFA(ctx context.Context, program *syntax.Prog) *dfa {
	d := &dfa{ctx: ctx, program: program, matched: new(state), visited: make([]bool, len(program.Inst))}
	d.reset()
	return d
}

func (d *dfa) reset() {
	d.states, d.memory, d.start = map[string]*state{}, 0, &state{before: edge}
}

func (d *dfa) run(line []byte) int {
	s := d.start
	for i := 0; i < len(line); {
		if c := line[i]; c < utf8.RuneSelf && s.ascii[c] != nil {
			s, i = s.ascii[c], i+1
			continue
		}
		if s == d.matched {
			return i
		}
		r, size := utf8.DecodeRune(line[i:])
		s, i = d.step(s, r), i+size
	}
	// No line holds an LF, so its slot is free to remember the line's end.
	if s != d.matched && s.ascii['\n'] == nil {
		s.ascii['\n'] = d.follow(s, edge)
	}
	if s == d.matched || s.ascii['\n'] == d.matched {
		return len(line)
	}
	return -1
}

// step is the slow path: a transition that is new, or not on ASCII.
func (d *dfa) step(s *state, r rune) *state {
	next := s.other[r]
	if next != nil {
		return next
	}
	next = d.follow(s, r)
	if r < utf8.RuneSelf {
		s.ascii[r] = next
		return next
	}
	if s.other == nil {
		s.other = map[rune]*state{}
	}
	s.other[r] = next
	d.memory += 32
	return next
}

// follow works out the state after r. A match may start anywhere, so the
// program's first instruction is always among the threads.
func (d *dfa) follow(s *state, r rune) *state {
	if d.memory > maxMemory {
		if d.ctx.Err() != nil {
			return d.matched // the quickest way out of a slow line
		}
		d.reset()
	}
	clear(d.visited)
	position := syntax.EmptyOpContext(s.before, r)
	pending := append([]uint32{uint32(d.program.Start)}, s.threads...)
	var threads []uint32
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; d.visited[pc] {
			continue
		}
		d.visited[pc] = true
		switch inst := &d.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return d.matched
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^position == 0 {
				pending = append(pending, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		}
	}
	return d.intern(threads, r)
}

func (d *dfa) intern(threads []uint32, last rune) *state {
	before := ' '
	if syntax.IsWordChar(last) {
		before = 'a'
	}
	slices.Sort(threads)
	threads = slices.Compact(threads)
	key := []byte{byte(before)}
	for _, pc := range threads {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	s := d.states[string(key)]
	if s == nil {
		s = &state{threads: threads, before: before}
		d.states[string(key)] = s
		d.memory += 8*len(s.ascii) + 2*len(key) + 128
	}
	return s
}
