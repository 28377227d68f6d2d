// Package composer is where a person writes to the agent.
package composer

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/tui/theme"
	"github.com/heddle-agent/heddle/model"
)

type Config struct {
	Theme    theme.Theme
	History  []string
	Commands []Suggestion
	Files    func(ctx context.Context, query string) ([]string, error)
	Environ  []string
	Dir      string
}
type Suggestion struct{ Name, Args, Help string }
type Submit struct {
	Text   string
	Images []model.Part
	Queue  bool
}
type Problem struct{ Err error }
type Model struct{ text string }

func New(Config) *Model                { return &Model{} }
func (m *Model) SetTheme(theme.Theme)  {}
func (m *Model) SetWidth(int)          {}
func (m *Model) SetMaxHeight(int)      {}
func (m *Model) SetPlaceholder(string) {}
func (m *Model) Value() string         { return m.text }
func (m *Model) SetValue(s string)     { m.text = s }
func (m *Model) Empty() bool           { return m.text == "" }
func (m *Model) Completing() bool      { return false }
func (m *Model) Attach(string) error   { return nil }
func (m *Model) Restore(s Submit)      { m.text = s.Text }
func (m *Model) View() []string        { return []string{"> " + m.text} }
func (m *Model) Cursor() (x, y int)    { return 2 + len(m.text), 0 }

// Update must be given every message that its caller does not know, since the composer's own come back that way.
func (m *Model) Update(msg tea.Msg) tea.Cmd {
	if k, ok := msg.(tea.KeyPressMsg); ok {
		if k.Code == tea.KeyEnter {
			s := Submit{Text: m.text}
			m.text = ""
			return func() tea.Msg { return s }
		}
		m.text += k.Text
	}
	return nil
}
func LoadHistory(path string) ([]string, error) { return nil, nil }
func AppendHistory(path, text string) error     { return nil }
