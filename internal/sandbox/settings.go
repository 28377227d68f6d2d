package sandbox

import (
	"slices"
	"strings"
)

// settingsNames hold a project's setup for Heddle and other agents, which run it unconfined.
const settingsNames = ".heddle .claude .agents .mcp.json"

// IsSettings reports whether a file of this name, and all under it, is protected wherever it is.
func IsSettings(name string) bool {
	return strings.HasPrefix(name, ".") && slices.Contains(strings.Fields(settingsNames), strings.ToLower(name))
}

// settings visits those of a directory.
func (s *survey) settings(dir string) {
	for name := range strings.FieldsSeq(settingsNames) {
		s.guard(dir+"/"+name, asSettings)
	}
	for _, name := range []string{"/.heddle/config.toml", "/.claude/settings.json", "/.claude/settings.local.json", "/.claude/hooks"} {
		// Only a link leads out of what is protected already.
		if stampOf(dir + name).isLink() {
			s.guard(dir+name, asSettings)
		}
	}
}
