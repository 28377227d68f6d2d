package memory

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/record"
)

// Limits, in bytes but for the last. All that is kept fits the digest, so what a person lists is what a model is told.
const (
	maxText       = 400
	maxDigest     = 8 << 10
	maxRemembered = 6 << 10
	maxForgotten  = 500
)

// ErrNoItem means that the project's memory has no item with that id.
var ErrNoItem = errors.New("no such item in this project's memory")

var errFull = errors.New(`the memory is full; give "replaces" the id of an item that matters less, or ask the user to run ` + "`heddle memory forget`")

// book is a project's memory. Nothing in it is made from more than one session, so erasing one is exact.
type book struct {
	Version int `json:"version"`
	// Items are oldest first. A text that two sessions gave is there twice, and so outlasts either.
	Items     []item      `json:"items"`
	Forgotten []forgotten `json:"forgotten,omitempty"`
}

type item struct {
	record.Memory
	Run record.RunID `json:"run"`
	// Call is the key of the call that asked for it, if one did.
	Call string `json:"call,omitempty"`
}

// forgotten is enough of an item to keep it from coming back.
type forgotten struct {
	ID      string       `json:"id"`
	Session string       `json:"session"`
	Run     record.RunID `json:"run"`
	Call    string       `json:"call,omitempty"`
	Gist    gist         `json:"gist"`
}

// list gives each text once: what was asked for and then what was distilled, each latest first.
func (b *book) list() (all []record.Memory) {
	for _, distilled := range []bool{false, true} {
		start := len(all)
		for _, it := range b.Items {
			if it.Distilled == distilled && !slices.ContainsFunc(all, func(m record.Memory) bool { return m.ID == it.ID }) {
				all = append(all, it.Memory)
			}
		}
		slices.Reverse(all[start:])
		slices.SortStableFunc(all[start:], func(a, b record.Memory) int { return b.Time.Compare(a.Time) })
	}
	return all
}

// served reports whether a call has had its effect, even one that was since undone.
func (b *book) served(call string) bool {
	return slices.ContainsFunc(b.Items, func(it item) bool { return it.Call == call }) ||
		slices.ContainsFunc(b.Forgotten, func(f forgotten) bool { return f.Call == call })
}

// remember adds what a session asked for. Asking undoes forgetting.
func (b *book) remember(it item, replaces string) error {
	if replaces != "" {
		if _, err := b.forget(replaces); err != nil {
			return err
		}
	}
	b.Forgotten = slices.DeleteFunc(b.Forgotten, func(f forgotten) bool { return f.ID == it.ID })
	b.Items = append(slices.DeleteFunc(b.Items, it.twin), it)
	if size(slices.DeleteFunc(b.list(), func(m record.Memory) bool { return m.Distilled })) > maxRemembered {
		return errFull
	}
	b.trim()
	return nil
}

func (it item) twin(other item) bool { return it.ID == other.ID && it.Session == other.Session }

// learn adds what was distilled, and returns what was news. A second time, it adds nothing.
func (b *book) learn(items []item) (news []record.Memory) {
	for _, it := range items {
		g := gistOf(it.Text)
		retold := func(old item) bool {
			return it.twin(old) || !old.Distilled && old.Session == it.Session && old.Run == it.Run && g.echoes(gistOf(old.Text))
		}
		unwanted := func(f forgotten) bool { return f.ID == it.ID || g.echoes(f.Gist) }
		if slices.ContainsFunc(b.Items, retold) || slices.ContainsFunc(b.Forgotten, unwanted) {
			continue
		}
		if !b.has(it.ID) {
			news = append(news, it.Memory)
		}
		b.Items = append(b.Items, it)
	}
	b.trim()
	return slices.DeleteFunc(news, func(m record.Memory) bool { return !b.has(m.ID) })
}

func (b *book) has(id string) bool {
	return slices.ContainsFunc(b.Items, func(it item) bool { return it.ID == id })
}

// trim drops the oldest of what was distilled, until the digest fits.
func (b *book) trim() {
	for all := b.list(); size(all) > maxDigest && all[len(all)-1].Distilled; all = all[:len(all)-1] {
		b.Items = slices.DeleteFunc(b.Items, func(it item) bool { return it.ID == all[len(all)-1].ID })
	}
}

// forget removes an item, and returns it unless it was forgotten already.
func (b *book) forget(id string) (gone []record.Memory, _ error) {
	id = strings.ToLower(strings.TrimSpace(id))
	if !b.has(id) && !slices.ContainsFunc(b.Forgotten, func(f forgotten) bool { return f.ID == id }) {
		return nil, fmt.Errorf("%w: %.40q", ErrNoItem, id)
	}
	b.Items = slices.DeleteFunc(b.Items, func(it item) bool {
		if it.ID == id {
			gone = []record.Memory{it.Memory}
			b.Forgotten = append(b.Forgotten, forgotten{id, it.Session, it.Run, it.Call, gistOf(it.Text)})
		}
		return it.ID == id
	})
	b.Forgotten = b.Forgotten[max(0, len(b.Forgotten)-maxForgotten):]
	return gone, nil
}

// erase leaves nothing that came from a session.
func (b *book) erase(session string) {
	b.Items = slices.DeleteFunc(b.Items, func(it item) bool { return it.Session == session })
	b.Forgotten = slices.DeleteFunc(b.Forgotten, func(f forgotten) bool { return f.Session == session })
}

func size(items []record.Memory) (n int) {
	for _, m := range items {
		n += len(line(m))
	}
	return n
}
