package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

// explainGit accounts for git's failures that name no system error.
func (s *Sandbox) explainGit(r *rules, output string) Denial {
	lower := strings.ToLower(output)
	switch {
	case containsAny(lower, "update of config-file failed") && r.protectsConfig():
		return Denial{Text: "The branch itself was renamed, copied or deleted. Only its settings, such as its upstream, were left as they were, " +
			"because the sandbox keeps git's configuration protected. There is no need to try again."}
	case !containsAny(lower, "can only add regular files", "unsupported file type", "would be overwritten", "not uptodate",
		"sparse-checkout", "did not match any file", "unable to unlink", "cannot hash", "unable to index file", "paths are ignored"):
		return Denial{}
	}
	// Git lists files one to a line or amid a message, from the top of the work tree.
	const maxPaths = 200
	lines := strings.Split(output, "\n")
	paths := pathsIn(lines)
	for _, line := range lines {
		paths = append(paths, strings.TrimSpace(line))
	}
	for _, path := range paths[:min(len(paths), maxPaths)] {
		for _, dir := range []string{s.policy.top, s.policy.Root} {
			if name := filepath.Join(dir, path); within(name, dir) && r.at(name).grant == hidden && exists(name) {
				return s.denial(name, Write, s.policy.refusal(r, name, Read)+" Git can neither add a hidden file nor check out another version of it.")
			}
		}
	}
	return Denial{}
}

func (r *rules) protectsConfig() bool {
	return slices.ContainsFunc(r.masks, func(p place) bool { return p.grant == protected && filepath.Base(p.name) == "config" })
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
