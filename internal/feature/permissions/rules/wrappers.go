package rules

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unwrap adds what a program runs, if it is one that runs its arguments. It
// reports whether that is all that the program does.
func (s *scan) unwrap(program string, args []word) (transparent bool) {
	switch program {
	case "bash":
		return s.shell(args, syntax.LangBash)
	case "sh", "dash", "ash": // which may be bash too
		s.shell(args, syntax.LangBash)
		return s.shell(args, syntax.LangPOSIX)
	case "zsh", "ksh", "mksh":
		s.shell(args, syntax.LangBash)
		s.uncovered = true
	case "eval":
		if len(args) > 0 && args[0].is("--") {
			args = args[1:]
		}
		s.code(args, syntax.LangBash)
		return true
	case "trap":
		if at := slices.IndexFunc(args, func(w word) bool { return w.vague || !w.isOption() }); at >= 0 {
			s.code(args[at:at+1], syntax.LangBash)
		}
	case "source", ".":
		s.opaque = s.opaque || slices.ContainsFunc(args[:min(2, len(args))], mayBeStream)
	case "alias", "su", "runuser", "watch", "parallel", "script", "fish", "csh", "tcsh":
		s.opaque = true
	case "hash": // hash -p gives a program another name
		s.opaque = s.opaque || hasOption(args, "-p", possibly)
	case "find":
		s.find(args)
	case "xargs":
		s.wrapped(wrapper{valued: "adEILnPs", appends: true}, substitute(args, placeholder(args)))
	case "command":
		return (len(args) == 0 || !args[0].is("-v") && !args[0].is("-V")) && s.wrapped(wrapper{}, args)
	case "builtin", "nohup":
		return s.wrapped(wrapper{}, args)
	case "exec":
		return s.wrapped(wrapper{valued: "a"}, args)
	case "env":
		return s.wrapped(wrapper{valued: "uCa", code: "S", variables: true}, args)
	case "time":
		return s.wrapped(wrapper{valued: "fo"}, args)
	case "nice":
		return s.wrapped(wrapper{valued: "n"}, args)
	case "timeout":
		return s.wrapped(wrapper{valued: "sk", operands: 1}, args)
	case "sudo", "doas":
		s.wrapped(wrapper{valued: "CDghpRrTtUu", code: "is", variables: true}, args)
	case "stdbuf":
		s.wrapped(wrapper{valued: "ioe"}, args)
	case "ionice":
		s.wrapped(wrapper{valued: "cn"}, args)
	case "setsid", "busybox":
		s.wrapped(wrapper{}, args)
	case "flock":
		s.wrapped(wrapper{valued: "wE", code: "c", operands: 1}, args)
	case "chroot", "taskset", "chrt":
		s.wrapped(wrapper{operands: 1}, args)
	}
	return false
}

// wrapper says what comes between a program and the command that it runs.
type wrapper struct {
	// valued is the short options that take a value, and code those that run text.
	valued, code string
	// operands counts the words, such as a duration, that are neither.
	operands int
	// variables says that it takes assignments, and appends that it adds arguments of its own.
	variables, appends bool
}

// wrapped adds the command in args, at each place where it may start. It reports
// whether there is one, with no option or variable in front of it.
func (s *scan) wrapped(w wrapper, args []word) (bare bool) {
	bare = true
	for i, value := 0, false; i < len(args); i++ {
		arg, mayBeValue := args[i], value
		value = false
		switch {
		case arg.many || arg.vague && arg.isOption():
			s.opaque = true
			return false
		case arg.isOption() && strings.HasPrefix(arg.text, "--"):
			bare, value = false, arg.text != "--" && !strings.Contains(arg.text, "=")
			s.opaque = s.opaque || w.code != "" && runsText(arg.text)
		case arg.isOption():
			bare = false
			at := strings.IndexAny(arg.text, w.valued+w.code)
			s.opaque = s.opaque || at > 0 && strings.Contains(w.code, arg.text[at:at+1])
			if at == len(arg.text)-1 && i+1 < len(args) && !args[i+1].many {
				i++
			}
		case w.variables && strings.Contains(arg.head, "="):
			bare, s.uncovered = false, true
		case w.operands > 0 && mayBeValue:
			asOperand := w
			asOperand.operands--
			s.wrapped(asOperand, args[i+1:])
		case w.operands > 0:
			w.operands--
			s.opaque = s.opaque || arg.vague
		default:
			command := args[i:]
			if w.appends {
				command = append(slices.Clip(command), anyWords())
			}
			if s.command(nil, command); !mayBeValue {
				return bare
			}
		}
		if !s.afford(1) {
			break
		}
	}
	return false
}

// runsText reports whether a long option, which may be cut short, hands text to a shell.
func runsText(option string) bool {
	name, _, _ := strings.Cut(option[2:], "=")
	return name != "" && slices.ContainsFunc([]string{"split-string", "shell", "login", "command"}, func(long string) bool {
		return strings.HasPrefix(long, name)
	})
}

// shell adds the script that a shell is given with -c, and reports whether it is
// given nothing else. A script in a file is a program like any other.
func (s *scan) shell(args []word, dialect syntax.LangVariant) (bare bool) {
	var inline, stdin bool
	i := 0
	for ; i < len(args) && !args[i].vague && strings.IndexAny(args[i].text, "-+") == 0; i++ {
		switch option := args[i].text; {
		case option == "--version" || option == "--help":
			return false
		case option == "--rcfile" || option == "--init-file":
			i++
		case !strings.HasPrefix(option, "--"):
			inline, stdin = inline || strings.Contains(option, "c"), stdin || strings.Contains(option, "s")
			i += strings.Count(strings.ToLower(option), "o")
		}
	}
	switch {
	case i >= len(args) || slices.ContainsFunc(args[:i], func(w word) bool { return w.many }):
		s.opaque = true
	case inline:
		s.code(args[i:i+1], dialect)
		return i == 1 && args[0].is("-c")
	default:
		s.opaque = s.opaque || stdin || mayBeStream(args[i]) || fits("-*c", args[i], possibly)
	}
	return false
}

// mayBeStream reports whether a script's name could be that of a pipe.
func mayBeStream(w word) bool {
	w.splits = false // "$HOME/.profile" is a file, however it is quoted
	return slices.ContainsFunc([]string{"/dev/stdin", "/dev/fd/0", "/dev/fd/63", "/proc/self/fd/0"}, func(name string) bool {
		return fits(name, w, possibly)
	})
}

// code adds the script that words make when they are joined.
func (s *scan) code(words []word, dialect syntax.LangVariant) {
	texts := make([]string, len(words))
	for i, w := range words {
		if texts[i] = w.text; w.vague {
			s.opaque = true
			return
		}
	}
	s.script(strings.Join(texts, " "), dialect)
}

func (s *scan) find(args []word) {
	for i := 0; i < len(args); i++ {
		s.opaque = s.opaque || args[i].splits
		if !args[i].is("-exec") && !args[i].is("-execdir") && !args[i].is("-ok") && !args[i].is("-okdir") {
			continue
		}
		start := i + 1
		for i++; i < len(args) && !args[i].is(";") && (!args[i].is("+") || !args[i-1].is("{}")); {
			i++
		}
		s.command(nil, substitute(args[start:i], "{}"))
	}
}

// placeholder is the text that xargs replaces with its input.
func placeholder(args []word) string {
	for i, arg := range args {
		_, text, _ := strings.Cut(strings.Replace(arg.text, "--replace=", "-I", 1), "I")
		switch {
		case !arg.isOption():
		case text != "":
			return text
		case strings.HasSuffix(arg.text, "I") && i+1 < len(args):
			return args[i+1].text
		case strings.HasPrefix(arg.text, "-i") && len(arg.text) > 2:
			return arg.text[2:]
		}
	}
	return "{}"
}

// substitute makes vague the words, other than options, that hold a placeholder.
func substitute(words []word, placeholder string) []word {
	words = slices.Clone(words)
	for i, w := range words {
		if head, _, ok := strings.Cut(w.head, placeholder); ok && !w.isOption() {
			words[i].vague, words[i].head, words[i].tail = true, head, ""
		}
	}
	return words
}
