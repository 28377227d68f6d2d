package skills

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/heddle-agent/heddle/internal/slash"
)

// piece is part of a body. A body is cut up before anything is put in it, so that
// neither an argument nor a command's output can ever be taken for a command.
type piece struct {
	text   string
	script bool
}

//nolint:gochecknoglobals // compiled once, and not at start-up
var (
	scripts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?ms)^[ \\t]*(```![ \\t]*\\n(.*?)\\n[ \\t]*```)[ \\t]*$|(?:^|[\\s\\pZ])(!`([^`\\n]+)`)")
	})
	variables = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\\*)\$(ARGUMENTS\[\d+\]|\{CLAUDE_[A-Z_]+\}|\w[\w-]*)`)
	})
	mentions = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?:^|[\\s\\pZ(])@([^\\s\\pZ`]+)") })
)

func cut(body string) (pieces []piece) {
	if !strings.Contains(body, "!`") && !strings.Contains(body, "```!") {
		return []piece{{text: body}}
	}
	done := 0
	for _, at := range scripts().FindAllStringSubmatchIndex(body, -1) {
		if at = at[2:]; at[0] < 0 {
			at = at[4:]
		}
		pieces, done = append(pieces, piece{text: body[done:at[0]]}, piece{strings.TrimSpace(body[at[2]:at[3]]), true}), at[1]
	}
	return append(pieces, piece{text: body[done:]})
}

// Scripts lists the shell commands that invoking the skill runs, as they are written.
func (s Skill) Scripts() (all []string) {
	for _, p := range s.body {
		if p.script {
			all = append(all, p.text)
		}
	}
	return all
}

// Reaches is the shell commands and the @ paths of one of the user's own, with no argument put in. A project's has none.
func (s Skill) Reaches() string {
	if !s.Personal {
		return ""
	}
	vars, all := s.values("", ""), []string{}
	for _, p := range s.body {
		if p.script {
			all = append(all, vars.fill(p.text, func(v value) string { return v.text }))
			continue
		}
		for _, m := range vars.mentions(p.text) {
			all = append(all, m.path)
		}
	}
	return strings.Join(all, "\n")
}

// value is what a variable stands for.
type value struct {
	text string
	// words is set for all the arguments together.
	words []string
	// argument says that the one who invoked the skill chose it.
	argument bool
}

// values are the variables of one invocation.
type values struct {
	args         string
	words, named []string
	fixed        map[string]string
	// last is not zero if $1 is the first argument.
	last int
}

func (s Skill) values(args, session string) values {
	return values{args, append([]string{}, slash.Words(args)...), s.named, map[string]string{
		"{CLAUDE_SKILL_DIR}": s.Dir, "{CLAUDE_PROJECT_DIR}": s.Project, "{CLAUDE_SESSION_ID}": session,
	}, s.lastFromOne()}
}

// get leaves alone a number that has no argument: it may be a price, or awk's.
func (v values) get(name string) (_ value, known, set bool) {
	if text, ok := v.fixed[name]; ok {
		return value{text: text}, true, true
	} else if name == "ARGUMENTS" {
		return value{v.args, v.words, true}, true, true
	}
	i, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "ARGUMENTS["), "]"))
	named := slices.Index(v.named, name)
	switch {
	case err != nil && named < 0:
		return value{}, false, false
	case err != nil:
		i = named
	case v.last > 0 && name[0] <= '9':
		i--
	}
	if i >= 0 && i < len(v.words) {
		return value{text: v.words[i], argument: true}, true, true
	}
	return value{argument: true}, true, name[0] > '9'
}

// fill replaces each variable in a text, in one pass.
func (v values) fill(text string, put func(value) string) string {
	return variables().ReplaceAllStringFunc(text, func(match string) string {
		slashes, name, _ := strings.Cut(match, "$")
		var rest string
		if _, known, _ := v.get(name); !known && strings.Contains(name, "-") { // the hyphen was not the name's
			name, rest = name[:strings.Index(name, "-")], name[strings.Index(name, "-"):]
		}
		switch found, known, set := v.get(name); {
		case known && slashes == `\`:
			return match[1:]
		case set:
			return slashes + put(found) + rest
		}
		return match
	})
}

// mention is a file that a text names with an @.
type mention struct {
	path string
	// chosen says that an argument is part of it.
	chosen bool
}

func (v values) mentions(text string) (all []mention) {
	for _, m := range mentions().FindAllStringSubmatch(text, -1) {
		var found mention
		found.path = v.fill(strings.TrimRight(m[1], `.,;:!?)"'`), func(val value) string {
			found.chosen = found.chosen || val.argument
			return val.text
		})
		if found.path != "" {
			all = append(all, found)
		}
	}
	return all
}
