package gitignore

import "strings"

// pattern is a wildcard in git's dialect, which matches bytes, has no braces,
// and knows POSIX classes. It has a segment for each part of a path.
type pattern []segment

// segment is what lies between slashes. A nil one is "**".
type segment []*byteSet

// byteSet is what one position of a segment accepts. A nil one is "*".
type byteSet [4]uint64

func (s *byteSet) has(c byte) bool { return s[c>>6]>>(c&63)&1 == 1 }

func (s *byteSet) add(low, high byte) {
	for c := int(low); c <= int(high); c++ {
		s[c>>6] |= 1 << (c & 63)
	}
}

func (s *byteSet) invert() {
	for i := range s {
		s[i] = ^s[i]
	}
}

// addLowerCase readies the set for subjects that have been put in lower case.
func (s *byteSet) addLowerCase() {
	for c := byte('a'); c <= 'z'; c++ {
		if s.has(c - 'a' + 'A') {
			s.add(c, c)
		}
	}
}

// compile reports false for a malformed pattern, which in git matches nothing.
func compile(text string, ignoreCase bool) (p pattern, ok bool) {
	current := segment{}
	endSegment := func() {
		if len(current) > 1 && onlyStars(current) {
			current = nil
		}
		p, current = append(p, current), segment{}
	}
	for text != "" {
		c, set, negated := text[0], new(byteSet), false
		switch text = text[1:]; c {
		case '*':
			current = append(current, nil)
			continue
		case '?':
			negated = true
		case '[':
			if text, negated, ok = parseClass(text, set); !ok {
				return nil, false
			}
		case '\\':
			if text == "" {
				return nil, false
			}
			c, text = text[0], text[1:]
			fallthrough
		default:
			if c == '/' {
				endSegment()
				continue
			}
			set.add(c, c)
		}
		if ignoreCase {
			set.addLowerCase()
		}
		if negated {
			set.invert()
		}
		current = append(current, set)
	}
	if endSegment(); p[len(p)-1] == nil {
		p = append(p, segment{nil}) // "a/**" is what a holds, and not a itself
	}
	return p, true
}

func onlyStars(s segment) bool {
	for _, set := range s {
		if set != nil {
			return false
		}
	}
	return true
}

// parseClass reads what follows "[" into set, and returns what follows "]".
func parseClass(text string, set *byteSet) (rest string, negated, ok bool) {
	if negated = strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^"); negated {
		text = text[1:]
	}
	previous := -1 // the byte that a range could start from
	for first := true; text != ""; first = false {
		if text[0] == ']' && !first {
			return text[1:], negated, true
		}
		if end := strings.IndexByte(text, ']'); strings.HasPrefix(text, "[:") && end > 2 && text[end-1] == ':' {
			ranges := posixClass(text[2 : end-1])
			if ranges == "" {
				return "", false, false
			}
			for ; ranges != ""; ranges = ranges[2:] {
				set.add(ranges[0], ranges[1])
			}
			text, previous = text[end+1:], -1
			continue
		}
		isRange := previous >= 0 && len(text) > 1 && text[0] == '-' && text[1] != ']'
		if isRange {
			text = text[1:]
		}
		if text = strings.TrimPrefix(text, `\`); text == "" {
			break
		}
		if isRange {
			set.add(byte(previous), text[0])
			previous = -1
		} else {
			set.add(text[0], text[0])
			previous = int(text[0])
		}
		text = text[1:]
	}
	return "", false, false
}

// posixClass returns a class as pairs of lowest and highest byte.
func posixClass(name string) string {
	return map[string]string{
		"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f",
		"digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~",
		"space": "  \t\n\r\r", "upper": "AZ", "xdigit": "09AFaf",
	}[name]
}

func (p pattern) matches(path string) bool {
	if len(p) == 1 {
		return p[0].matches(path) && !strings.Contains(path, "/")
	}
	// Only the latest "**" ever needs to take more, so no pattern is exponential.
	next, at, star, retry := 0, 0, -1, 0
	for at <= len(path) {
		name, _, _ := strings.Cut(path[at:], "/")
		switch {
		case next < len(p) && p[next] == nil:
			star, retry, next = next, at, next+1
		case next < len(p) && p[next].matches(name):
			next, at = next+1, at+len(name)+1
		case star >= 0:
			skipped, _, _ := strings.Cut(path[retry:], "/")
			retry += len(skipped) + 1
			next, at = star+1, retry
		default:
			return false
		}
	}
	return next == len(p)
}

func (s segment) matches(name string) bool {
	// Most rules are "*.ext", and most names fail on their last byte.
	if len(s) == 0 || name == "" || s[len(s)-1] != nil && !s[len(s)-1].has(name[len(name)-1]) {
		return false
	}
	next, at, star, retry := 0, 0, -1, 0
	for at < len(name) {
		switch {
		case next < len(s) && s[next] == nil:
			star, retry, next = next, at, next+1
		case next < len(s) && s[next].has(name[at]):
			next, at = next+1, at+1
		case star >= 0:
			retry++
			next, at = star+1, retry
		default:
			return false
		}
	}
	return onlyStars(s[next:])
}
