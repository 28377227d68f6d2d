package host

import (
	"slices"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/coding"
	"github.com/heddle-agent/heddle/internal/feature/history"
	"github.com/heddle-agent/heddle/internal/feature/images"
	"github.com/heddle-agent/heddle/internal/feature/notes"
	"github.com/heddle-agent/heddle/internal/feature/schema"
	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/tool"
)

// toolNames lists what [tools] can disable.
func toolNames() []string {
	return slices.Concat(coding.ToolNames(), notes.ToolNames(), []string{history.ToolName})
}

// features lists a session's features. Of those that wrap tools, the first is the outermost.
func (s *Setup) features(session *Session, place home.Session) ([]heddle.Feature, error) {
	guidance, err := s.guidance()
	if err != nil {
		return nil, err
	}
	disabled := func(name string) bool { return slices.Contains(s.Config.Tools.Disable, name) }
	tools, err := coding.New(coding.Config{
		Workspace: session.Workspace, Prompt: s.Config.Prompt.Replace, Append: s.Config.Prompt.Append, UserGuidance: guidance,
		Disable: slices.DeleteFunc(coding.ToolNames(), func(name string) bool { return !disabled(name) }),
	})
	if err != nil {
		return nil, err
	}
	features := []heddle.Feature{
		{Name: featureName, Open: func(_ *heddle.Session, facts *heddle.Facts) error { session.facts = facts; return nil }},
		session.redactor.Feature(),
		images.New(session.side),
		session.redactor.Hooks(tools),
		notes.New(!disabled("notes")),
		history.New(history.Config{Index: s.Home.Index(s.Settings.Workspace), Session: place.ID, Sessions: s.siblings(place)}),
		schema.New(session.schema.Load),
	}
	for i, f := range features {
		features[i].Tools = slices.DeleteFunc(f.Tools, func(t tool.Tool) bool { return disabled(t.Name) })
		if len(f.Tools) > 0 && len(features[i].Tools) == 0 && f.Instructions == nil {
			features[i] = heddle.Feature{Name: f.Name} // its hooks would speak of tools that are not there
		}
	}
	return features, nil
}

// siblings lists the workspace's sessions. It has this one even if its project has moved.
func (s *Setup) siblings(own home.Session) func() ([]history.Source, error) {
	return func() ([]history.Source, error) {
		sessions, err := s.Home.Sessions(s.Settings.Workspace)
		sources := []history.Source{{ID: own.ID, File: own.File()}}
		for _, other := range sessions {
			if other.ID != own.ID {
				sources = append(sources, history.Source{ID: other.ID, File: other.File()})
			}
		}
		return sources, err
	}
}
