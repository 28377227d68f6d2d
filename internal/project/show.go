package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Section is a part of a review, as people read it. Its text is not yet safe for a terminal.
type Section struct {
	Title string
	// TOML is a config.toml's whole text.
	TOML string
	// Effects are what trusting it would lead to. Notes say what is pinned with it, and what it no longer has.
	Effects, Notes []string
}

// Sections shows what waits for approval or, if nothing does, all that is trusted.
func (r Review) Sections() (sections []Section) {
	pending, settled := r.Pending(), 0
	var titles []string
	names := map[string][]string{}
	for _, it := range r.items {
		if pending && it.settled() {
			settled++
		} else if s := r.section(it); !it.Kind.IsText() || len(s.Effects)+len(s.Notes) > 0 {
			sections = append(sections, s)
		} else {
			title := fmt.Sprintf("%ss (%s)", it.Kind, it.status())
			if names[title] = append(names[title], oneLine(it.Name)); len(names[title]) == 1 {
				titles = append(titles, title)
			}
		}
	}
	for _, title := range titles {
		sections = append(sections, Section{Title: title + ": " + strings.Join(names[title], ", ")})
	}
	if pending && len(r.gone) > 0 {
		gone := make([]string, len(r.gone))
		for i, path := range r.gone {
			gone[i] = r.files.short(path)
		}
		sections = append(sections, Section{Title: "gone: " + strings.Join(gone, ", ")})
	}
	if settled > 0 {
		sections = append(sections, Section{Title: fmt.Sprintf("trusted and unchanged: %d more", settled)})
	}
	return sections
}

func (it item) status() string {
	switch {
	case it.was.Digest == "":
		return "new"
	case it.was.Digest != it.now.Digest:
		return "changed"
	case !it.settled():
		return "a script has changed"
	}
	return "trusted"
}

func (r Review) section(it item) Section {
	s := Section{Title: fmt.Sprintf("%s (%s)", r.files.short(it.Path), it.status()), TOML: strings.Join(it.text(), "\n")}
	added := func(line string) bool { return it.was.Digest != "" && !slices.Contains(it.was.Shown, line) }
	for _, line := range it.lines {
		if added(line) {
			line = "NEW: " + line
		}
		s.Effects = append(s.Effects, line)
	}
	for _, line := range it.text() {
		if added(line) && strings.TrimSpace(line) != "" {
			s.Notes = append(s.Notes, "added: "+line)
		}
	}
	for _, line := range it.was.Shown {
		if !slices.Contains(it.now.Shown, line) && strings.TrimSpace(line) != "" {
			s.Notes = append(s.Notes, "removed: "+line)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(it.now.Scripts)) {
		note := "pins " + r.files.short(path)
		if was, pinned := it.was.Scripts[path]; it.now.Scripts[path].Digest == "" {
			note += ", which is missing"
		} else if pinned && was.Digest != it.now.Scripts[path].Digest {
			note += ", which has CHANGED"
		}
		s.Notes = append(s.Notes, note)
	}
	return s
}

// String is the section as plain lines.
func (s Section) String() string {
	lines := []string{s.Title}
	for line := range strings.Lines(s.TOML) {
		lines = append(lines, "  │ "+strings.TrimSuffix(line, "\n"))
	}
	for _, effect := range s.Effects {
		lines = append(lines, "  ! "+effect)
	}
	for _, note := range s.Notes {
		lines = append(lines, "    "+note)
	}
	return strings.Join(lines, "\n")
}
