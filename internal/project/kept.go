package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/heddle-agent/heddle/internal/config"
)

// keep finds what was last trusted of the files that hold guards, where no trusted file has taken its place.
func (p Files) keep(levels []string) (kept []File) {
	add := func(kind Kind, level, name string) (settled bool) {
		path := filepath.Join(level, name)
		if slices.ContainsFunc(p.Trusted, func(f File) bool { return f.Path == path }) {
			return true
		} else if p.pins[path].Kept == "" || same(path, p.place.Config) {
			return false
		}
		kept = append(kept, File{File: config.File{Path: path, Text: p.pins[path].Kept}, Kind: kind, Dir: p.place.InWorkspace(level)})
		return true
	}
	for _, level := range levels {
		add(Settings, level, ".claude/settings.json")
		add(Settings, level, ".claude/settings.local.json")
	}
	for _, level := range slices.Backward(levels) {
		if add(Config, level, ".heddle/config.toml") {
			break
		}
	}
	return kept
}

// InForce returns the files of one kind that are trusted or kept, from the top of the repository down.
func (p Files) InForce(kind Kind) []File {
	all := only(kind, slices.Concat(p.Trusted, p.Kept))
	// A deeper directory has a longer name, and so has settings.local.json.
	slices.SortStableFunc(all, func(a, b File) int {
		if a.Dir != b.Dir {
			return len(a.Dir) - len(b.Dir)
		}
		return len(a.Path) - len(b.Path)
	})
	return all
}

// Untrusted returns the skipped files of one kind. Only what restricts may be taken from them.
func (p Files) Untrusted(kind Kind) []File { return only(kind, p.Skipped) }

// Warnings says what was skipped, and whose guards are kept.
func (p Files) Warnings() (all []string) {
	if skipped := p.Warning(); skipped != "" {
		all = append(all, skipped)
	}
	for _, f := range p.Kept {
		text := "the hooks and rules of %s stay as you last trusted them, until `heddle trust` takes the change"
		if _, err := os.Lstat(f.Path); err != nil {
			text = "%s is gone, but its hooks and rules stay until `heddle trust` lets them go"
		}
		all = append(all, fmt.Sprintf(text, p.short(f.Path)))
	}
	return all
}
