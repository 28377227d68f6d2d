package rules

import (
	"path"
	"slices"
	"strings"
)

// pattern is the words of a rule. A * stands for any text within a word, and by
// itself for any number of words.
type pattern []string

// certainty says whether a vague word counts as a match when it only may be one.
type certainty bool

const (
	surely   certainty = true
	possibly certainty = false
)

// fits matches one word against one word of a pattern.
func fits(want string, w word, how certainty) bool {
	pieces := strings.Split(want, "*")
	first, last := pieces[0], pieces[len(pieces)-1]
	switch {
	case !w.vague:
		return fitsText(pieces, w.text)
	case how == surely:
		return !w.splits && len(pieces) == 2 && strings.HasPrefix(w.head, first) && strings.HasSuffix(w.tail, last)
	case w.splits:
		return true
	case len(pieces) == 1:
		return strings.HasPrefix(want, w.head) && strings.HasSuffix(want, w.tail)
	}
	return (strings.HasPrefix(first, w.head) || strings.HasPrefix(w.head, first)) &&
		(strings.HasSuffix(last, w.tail) || strings.HasSuffix(w.tail, last))
}

// fitsText reports whether text is these pieces with anything between them.
func fitsText(pieces []string, text string) bool {
	text, ok := strings.CutPrefix(text, pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && text == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, pieces[len(pieces)-1])
}

// follow runs the pattern over words as an automaton, so the cost is their product
// at worst. It passes over the words that spare names, if that makes a match.
func (p pattern) follow(words []word, how certainty, spare func(i int) bool) bool {
	at, next := make([]bool, len(p)+1), make([]bool, len(p)+1)
	at[0] = true
	for i := 0; ; i++ {
		for j, want := range p {
			at[j+1] = at[j+1] || at[j] && want == "*"
		}
		if i == len(words) {
			return at[len(p)]
		}
		w := words[i]
		several := w.many && how == possibly
		if clear(next); several || spare(i) {
			copy(next, at)
		}
		for j, want := range p {
			switch {
			case !at[j] && (!several || !next[j]):
			case want == "*":
				next[j], next[j+1] = true, next[j+1] || several
			case fits(want, w, how) && (!w.many || several || j+1 < len(p) && p[j+1] == "*"):
				next[j+1] = true
			}
		}
		at, next = next, at
	}
}

// covers reports whether words are sure to be what the pattern says, word for word.
func (p pattern) covers(words []word) bool {
	return p.follow(words, surely, func(int) bool { return false })
}

// ban is a deny rule. It looks past what changes a command's spelling and not its
// meaning: case, the path to the program, the order of options, and other options.
type ban struct {
	rule     string
	program  string
	options  []string
	operands pattern
}

func newBan(rule string, p pattern) ban {
	b := ban{rule: rule, program: strings.ToLower(path.Base(p[0]))}
	if p[0] == "*" {
		b.operands = pattern{"*"}
	}
	for _, want := range p[1:] {
		if want = fold(want); len(want) > 1 && want[0] == '-' {
			b.options = append(b.options, want)
		} else {
			b.operands = append(b.operands, want)
		}
	}
	return b
}

func fold(text string) string { return strings.ToLower(strings.Map(plainSpace, text)) }

// arguments returns what is to be matched of a command, if it runs the banned program.
func (b ban) arguments(words []word) (args []word, runs bool) {
	if len(words) == 0 {
		return nil, false
	}
	name, known := words[0].program()
	if !known || !fits(b.program, literal(name), surely) {
		return nil, false
	}
	args = slices.Clone(b.pastValues(name, words[1:]))
	for i, w := range args {
		args[i].text, args[i].head, args[i].tail = fold(w.text), fold(w.head), fold(w.tail)
	}
	return args, true
}

// pastValues drops the leading options that are known to take a value, as in "git -C dir", with
// their values, if the ban is about a subcommand. After any other option, a word may be either.
func (b ban) pastValues(program string, args []word) (kept []word) {
	if len(b.operands) == 0 || strings.ContainsAny(b.operands[0], "*/") {
		return args
	}
	valued := strings.Fields(leadingValued(program))
	for len(args) > 1 {
		option := args[0]
		named := slices.ContainsFunc(b.options, func(want string) bool { return hasOption([]word{literal(fold(option.text))}, want, surely) })
		switch {
		case !named && !args[1].many && slices.ContainsFunc(valued, option.is):
			args = args[2:]
		case !named && option.is("--no-pager"):
			args = args[1:]
		case !option.many && strings.HasPrefix(option.head, "--") && strings.Contains(option.head, "="):
			kept, args = append(kept, option), args[1:]
		default:
			return append(kept, args...)
		}
	}
	return append(kept, args...)
}

// leadingValued lists the options that take a value when they come before a program's subcommand.
func leadingValued(program string) string {
	switch program {
	case "git":
		return "-C -c --git-dir --work-tree --namespace"
	case "go", "cargo":
		return "-C"
	case "make":
		return "-C -f"
	case "npm":
		return "--prefix -w --workspace"
	case "pnpm":
		return "-C --dir --filter"
	case "yarn":
		return "--cwd"
	case "docker":
		return "-H --host --context --config"
	case "kubectl":
		return "-n --namespace --context --kubeconfig"
	}
	return ""
}

func (b ban) matches(args []word, how certainty) bool {
	for _, option := range b.options {
		if !hasOption(args, option, how) {
			return false
		}
	}
	option := func(i int) bool { return args[i].isOption() || how == possibly && fits("-*", args[i], how) }
	return b.operands.follow(args, how, func(i int) bool {
		// What follows an option may be its value, as in "git -C dir clean".
		return option(i) || i > 0 && option(i-1) && !strings.Contains(args[i-1].head, "=")
	})
}

// maxCluster tells "-rf", which is two options, from "-delete", which is one.
const maxCluster = 3

func hasOption(args []word, option string, how certainty) bool {
	if !isCluster(option) || len(option) > 1+maxCluster {
		return slices.ContainsFunc(args, func(w word) bool { return fits(option, w, how) || fits(option+"=*", w, how) })
	}
	for _, letter := range option[1:] {
		if !slices.ContainsFunc(args, func(w word) bool {
			if w.vague {
				return how == possibly && (w.splits || fits("-*", w, how) && isCluster("-"+strings.TrimPrefix(w.head, "-")+w.tail))
			}
			return isCluster(w.text) && strings.ContainsRune(w.text, letter)
		}) {
			return false
		}
	}
	return true
}

// isCluster reports whether text is one dash and then only letters.
func isCluster(text string) bool {
	letters, ok := strings.CutPrefix(text, "-")
	return ok && !strings.ContainsFunc(letters, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') })
}
