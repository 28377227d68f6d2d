package composer

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/tui/picker"
)

// Suggestion is a slash command. Args that start with "[" are optional.
type Suggestion struct {
	Name, Args, Help string
	// Message marks one that goes to the model, so that it can have images and be queued.
	Message bool
}

// SetCommands replaces the commands, also in a menu that is open.
func (m *Model) SetCommands(all []Suggestion) {
	if slices.Equal(all, m.config.Commands) {
		return
	}
	m.config.Commands = all
	if name, ok := commandName(m.draft.Shown()); ok && m.menu.kind != pastInputs && m.draft.Caret() <= len(name)+1 {
		m.showCommands(name)
	}
}

func (s Suggestion) name() string { return strings.TrimPrefix(s.Name, "/") }

func (s Suggestion) needsArgs() bool { return s.Args != "" && !strings.HasPrefix(s.Args, "[") }

// commandName returns the word after a leading slash, unless it is part of a path.
func commandName(text string) (string, bool) {
	name, ok := strings.CutPrefix(firstWord(text), "/")
	return name, ok && !strings.Contains(name, "/")
}

func firstWord(text string) string {
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end]
	}
	return text
}

func (m *Model) command(name string) (Suggestion, bool) {
	i := slices.IndexFunc(m.config.Commands, func(s Suggestion) bool { return strings.EqualFold(s.name(), name) })
	if i < 0 {
		return Suggestion{}, false
	}
	return m.config.Commands[i], true
}

// isCommand reports whether the draft is for the shell or names a slash command, and so is not a message.
func (m *Model) isCommand() bool {
	name, slash := commandName(m.draft.Shown())
	s, known := m.command(name)
	return slash && known && !s.Message || m.draft.HasSigil()
}

func (m *Model) showCommands(query string) {
	var names []string
	for _, s := range m.config.Commands {
		names = append(names, s.name())
	}
	var items []picker.Item
	for _, i := range picker.Rank(query, names) {
		s := m.config.Commands[i]
		items = append(items, picker.Item{ID: names[i], Label: strings.TrimSpace("/" + names[i] + " " + s.Args), Detail: s.Help})
	}
	m.menu.close()
	if len(items) > 0 {
		m.menu.kind = commands
		m.menu.list.Show(items, query)
	}
}

func (m *Model) chooseCommand(name string, run bool) tea.Cmd {
	s, _ := m.command(name)
	text := m.draft.Shown()
	end := len(firstWord(text))
	if run && (!s.needsArgs() || strings.TrimSpace(text[end:]) != "") {
		m.draft.Replace(0, end, "/"+name)
		return m.submit(false)
	}
	m.completeWord(0, end, "/"+name)
	return nil
}

// completeWord replaces a range, and leaves the caret after one space.
func (m *Model) completeWord(from, to int, word string) {
	if strings.HasPrefix(m.draft.Shown()[to:], " ") {
		to++
	}
	m.draft.Replace(from, to, word+" ")
}
