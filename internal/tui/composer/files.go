package composer

import (
	"context"
	"strconv"
	"strings"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/tui/edit"
	"github.com/heddle-agent/heddle/internal/tui/picker"
)

const searchTimeout = 10 * time.Second

// mention is an @ and the path being written after it.
type mention struct {
	from, to int
	query    string
}

// mentionAt finds the mention that holds the caret. Only one that opens a quote may hold spaces.
func mentionAt(text string, caret int) (mention, bool) {
	at := mention{to: caret + len(firstWord(text[caret:]))}
	startsWord := func(i int) bool { return strings.TrimRightFunc(text[:i], notSpace) == text[:i] }
	if at.from = strings.LastIndex(text[:caret], `@"`); at.from >= 0 && startsWord(at.from) {
		if at.query = text[at.from+2 : caret]; !strings.ContainsAny(at.query, "\"\n\r") {
			return at, true
		}
	}
	at.from = len(strings.TrimRightFunc(text[:caret], notSpace))
	var ok bool
	at.query, ok = strings.CutPrefix(text[at.from:caret], "@")
	return at, ok && !strings.HasPrefix(at.query, `"`)
}

func notSpace(r rune) bool { return !unicode.IsSpace(r) }

func quote(path string) string {
	if quoted := strconv.Quote(path); len(quoted) > len(path)+2 || strings.Contains(path, " ") {
		return quoted
	}
	return path
}

type filesFound struct {
	search *search
	paths  []string
	err    error
}

// findFiles asks for paths. Meanwhile the menu keeps those that still match, so that it neither blinks
// nor offers what was not asked for.
func (m *Model) findFiles(query string) tea.Cmd {
	if m.menu.kind == files && m.menu.query == query {
		return nil
	}
	var kept []string
	for _, i := range picker.Rank(query, m.menu.paths) {
		kept = append(kept, m.menu.paths[i])
	}
	m.menu.close()
	ctx, cancel := context.WithTimeout(context.Background(), searchTimeout)
	s, find := &search{cancel}, m.config.Files
	m.menu = menu{kind: files, query: query, search: s, note: "Searching…", list: picker.List{KeepEnd: true}}
	m.menu.showPaths(kept)
	return func() tea.Msg {
		defer cancel()
		paths, err := find(ctx, query)
		return filesFound{s, paths, err}
	}
}

func (u *menu) showPaths(paths []string) {
	items := make([]picker.Item, len(paths))
	for i, path := range paths {
		items[i] = picker.Item{ID: path, Label: path}
	}
	u.paths = paths
	u.list.Show(items, u.query)
}

func (m *Model) showFiles(found filesFound) tea.Cmd {
	u := &m.menu
	if found.search != u.search {
		return nil
	}
	u.search, u.note = nil, "No files match"
	if found.err != nil {
		u.note = edit.Flat("Cannot list files: " + found.err.Error())
	}
	was, selected := u.list.Selected()
	moved := selected && was.ID != u.paths[0]
	u.showPaths(found.paths)
	u.list.Select(func(item picker.Item) bool { return moved && item.ID == was.ID })
	if item, ok := u.list.Selected(); ok && u.eager {
		return m.choose(item, false)
	}
	return nil
}

func (m *Model) chooseFile(path string) tea.Cmd {
	at, _ := mentionAt(m.draft.Shown(), m.draft.Caret())
	if strings.HasSuffix(path, "/") && path != at.query {
		m.draft.Replace(at.from, at.to, "@"+strings.TrimSuffix(quote(path), `"`))
		return m.suggest()
	}
	m.completeWord(at.from, at.to, "@"+quote(path))
	if path = m.resolve(path); isImage(path) && !m.isCommand() {
		return m.load(fromFile(path))
	}
	return nil
}
