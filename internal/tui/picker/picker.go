// Package picker chooses one item from a list.
package picker

import (
	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/tui/theme"
)

type Item struct {
	ID, Label, Detail, Badge string
	Current                  bool
}
type Outcome int

const (
	None Outcome = iota
	Chosen
	Cancelled
)

type Model struct{ items []Item }

func New(t theme.Theme, title string, items []Item) *Model { return &Model{items} }
func (m *Model) SetTheme(theme.Theme)                      {}
func (m *Model) SetItems(items []Item)                     { m.items = items }
func (m *Model) SetSize(w, h int)                          {}
func (m *Model) SetHint(string)                            {}
func (m *Model) Update(tea.Msg) Outcome                    { return Cancelled }
func (m *Model) Selected() (Item, bool)                    { return Item{}, false }
func (m *Model) View() []string                            { return nil }
func (m *Model) Cursor() (x, y int)                        { return 0, 0 }
