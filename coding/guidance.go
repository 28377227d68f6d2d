package coding

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

// guidanceBudget bounds the guidance given at one time. Files past it are only named.
const guidanceBudget = 96 << 10

const (
	userScope    = "The user's own guidance, for all their projects."
	projectScope = "The project's guidance for its directory and below. Follow it, unless the user or guidance nearer the file says otherwise."
)

// presenter frames guidance files, within one budget.
type presenter struct{ spent int }

func (p *presenter) present(g workspace.Guidance, scope string) string {
	if p.spent += len(g.Text); p.spent > guidanceBudget {
		g.Text = "[left out for length; read the file]"
	}
	// A file cannot close its frame and then speak as someone else.
	text := strings.ReplaceAll(g.Text, "</guidance", `<\/guidance`)
	return fmt.Sprintf("%s\n<guidance origin=%q>\n%s\n</guidance>", scope, g.Path, text)
}

// guidanceSections gives each distinct text once, the most general first.
func guidanceSections(user, project []workspace.Guidance) (sections []section) {
	var p presenter
	for i, g := range slices.Concat(user, project) {
		scope, content := projectScope, digest(g.Text)
		if i < len(user) {
			scope = userScope
		}
		if g.Text != "" && !slices.ContainsFunc(sections, func(s section) bool { return s.content == content }) {
			sections = append(sections, section{"the guidance in " + oneLine(g.Path), p.present(g, scope), content})
		}
	}
	return sections
}

// given records a nested guidance file, once under its path and once under its content.
type given struct {
	Pin     int    `json:"pin"`
	Path    string `json:"path"`
	Content string `json:"content"`
}

// nestedNotes returns the guidance that a call has reached and the strand lacks.
// A record that cannot be loaded counts as absent, which at worst repeats a note.
func nestedNotes(here place, state tool.State, reached []workspace.Guidance) (notes []string) {
	if len(reached) == 0 {
		return nil
	}
	brief, _ := load[briefing](state, briefingKey)
	var p presenter
	for _, g := range reached {
		now := given{brief.Pin, g.Path, digest(g.Text)}
		pathKey, contentKey := "guidance/path"+g.Path, "guidance/content/"+now.Content
		before, _ := load[given](state, pathKey)
		if before == now {
			continue
		}
		twin, _ := load[given](state, contentKey)
		save(state, pathKey, now)
		switch {
		case before.Path != "" && before.Pin == now.Pin:
			notes = append(notes, p.present(g, "This guidance has changed. "+projectScope))
		case slices.ContainsFunc(brief.Told, func(t told) bool { return t.Content == now.Content }):
		case twin.Path == "" || twin.Pin != now.Pin:
			notes = append(notes, p.present(g, projectScope))
			save(state, contentKey, now)
		case path.Dir(twin.Path) != path.Dir(g.Path):
			notes = append(notes, fmt.Sprintf("The guidance given from %s also applies under %s.", here.name(twin.Path), here.name(path.Dir(g.Path))))
		}
	}
	return notes
}
