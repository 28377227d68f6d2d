package skills

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

//nolint:gochecknoglobals // compiled once, and not at start-up
var (
	// lookalikes are prices and awk's fields.
	lookalikes = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\d+[.,]\d|\b[gm]?awk\b[^'\n]*(?:'.'[^'\n]*)?'[^']*'`)
	})
	samples = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)```.*?```") })
)

// lastFromOne returns the highest $N of a body that counts its arguments from 1, as Claude Code once did. It is 0 for any other.
func (s Skill) lastFromOne() (last int) {
	used := map[int]bool{}
	for _, p := range s.body {
		if !s.Command && !p.script { // a skill teaches, so its samples have a shell's own $1
			p.text = samples().ReplaceAllString(p.text, "")
		}
		for _, m := range variables().FindAllStringSubmatch(lookalikes().ReplaceAllString(p.text, ""), -1) {
			name, _, _ := strings.Cut(m[2], "-")
			if n, err := strconv.Atoi(name); m[1] == `\` {
				continue
			} else if strings.HasPrefix(name, "ARGUMENTS[") {
				return 0
			} else if err == nil {
				used[n] = true
			}
		}
	}
	if used[0] || len(s.named) > 0 { // names came with counting from 0
		return 0
	}
	for used[last+1] {
		last++
	}
	return last
}

// doubt says how arguments were counted, if there are enough for either way.
func (v values) doubt(name string) string {
	if v.last == 0 || len(v.words) <= v.last {
		return ""
	}
	return fmt.Sprintf("/%s has $1 and no $0, so $1 was taken for its first argument, %.40q, and none of its numbers is for %.40q. "+
		"Quote words that belong together. If it counts from 0, write $ARGUMENTS[1] in its file", name, v.words[0], v.words[v.last])
}
