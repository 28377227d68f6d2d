// Package gitignore decides which paths git's ignore files exclude.
package gitignore

import (
	"slices"
	"strings"
)

// Rules is the ignore files in force in a directory. The zero value ignores
// nothing. It is immutable, so directories share what their parents have.
type Rules struct {
	// IgnoreCase is git's core.ignoreCase.
	IgnoreCase bool

	innermost *file
}

type file struct {
	outer *file
	dir   string // with a final slash
	rules []rule
}

type rule struct {
	pattern  pattern
	negated  bool
	dirOnly  bool
	anchored bool // matches the path from the file's directory, not just the name
}

// With adds the ignore file of dir, an absolute path. It outranks those before.
func (r Rules) With(dir, content string) Rules {
	f := &file{outer: r.innermost, dir: strings.TrimSuffix(dir, "/") + "/"}
	for line := range strings.SplitSeq(strings.TrimPrefix(content, "\uFEFF"), "\n") {
		if rule, ok := parseRule(strings.TrimSuffix(line, "\r"), r.IgnoreCase); ok {
			f.rules = append(f.rules, rule)
		}
	}
	if len(f.rules) > 0 {
		r.innermost = f
	}
	return r
}

// Ignores reports whether the rules exclude path, which is under the directory
// of each. As in git, the caller must not descend into an excluded directory.
func (r Rules) Ignores(path string, isDir bool) bool {
	for f := r.innermost; f != nil; f = f.outer {
		rel := path[len(f.dir):]
		if r.IgnoreCase {
			rel = lower(rel)
		}
		name := rel[strings.LastIndexByte(rel, '/')+1:]
		for _, rule := range slices.Backward(f.rules) {
			subject := name
			if rule.anchored {
				subject = rel
			}
			if (isDir || !rule.dirOnly) && rule.pattern.matches(subject) {
				return !rule.negated
			}
		}
	}
	return false
}

func parseRule(line string, ignoreCase bool) (r rule, ok bool) {
	if strings.HasPrefix(line, "#") {
		return r, false
	}
	line, r.negated = strings.CutPrefix(trimSpaces(line), "!")
	line, r.dirOnly = strings.CutSuffix(line, "/")
	r.anchored = strings.Contains(line, "/")
	if line = strings.TrimPrefix(line, "/"); line == "" {
		return r, false
	}
	r.pattern, ok = compile(line, ignoreCase)
	return r, ok
}

// trimSpaces drops final spaces, except one that a backslash protects.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

// lower folds ASCII only, as git does.
func lower(s string) string {
	b := []byte(s)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c + 'a' - 'A'
		}
	}
	return string(b)
}
