package mcp

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Prefix starts the name of each tool and prompt of a server, which goes on as SERVER__NAME.
const Prefix = "mcp__"

// The longest names: that of a tool is what every provider takes.
const maxName, maxLabel = 63, 32

// plain is text with _ for each character that a provider would refuse, as Claude Code has it.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, text)
}

// label is a server's part of a name. It holds no __, so that the next one ends it.
func label(server string) string {
	return strings.Join(strings.FieldsFunc(plain(server), func(r rune) bool { return r == '_' }), "_")
}

// labelOf returns the label in the name of a tool or a prompt.
func labelOf(name string) string {
	label, _, _ := strings.Cut(strings.TrimPrefix(name, Prefix), "__")
	return label
}

// distinct respells names, which differ, so that each is unique and of at most limit bytes. One that is too long,
// or that becomes the same as another, ends in a digest of itself. So their order does not matter.
func distinct(names []string, respell func(string) string, limit int) []string {
	spelt, uses := make([]string, len(names)), map[string]int{}
	for i, name := range names {
		spelt[i] = respell(name)
		uses[spelt[i]]++
	}
	for i, name := range slices.Clone(spelt) {
		if name == "" || len(name) > limit || uses[name] > 1 && name != names[i] {
			tail := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(names[i])))
			spelt[i] = name[:min(len(name), limit-len(tail))] + tail
		}
	}
	return spelt
}

// qualify gives a server's own names those by which models and people know them.
func qualify(label string, own []string) []string {
	start := Prefix + label + "__"
	names := distinct(own, plain, maxName-len(start))
	for i, name := range names {
		names[i] = start + name
	}
	return names
}
