package daemon

import (
	"cmp"
	"slices"
	"sync"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// presence is who is attached to a session.
type presence struct {
	mu       sync.Mutex
	attached []*attachment
	// people is what list last gave, or nil if that may be out of date.
	people []protocol.Presence
}

func (p *presence) add(a *attachment) {
	p.mu.Lock()
	p.attached = append(p.attached, a)
	p.mu.Unlock()
	p.notify()
}

func (p *presence) remove(a *attachment) {
	p.mu.Lock()
	p.attached = slices.DeleteFunc(p.attached, func(b *attachment) bool { return b == a })
	p.mu.Unlock()
	p.notify()
}

// notify has all who are attached look again at the session's state and at their own roles.
func (p *presence) notify() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.people = nil
	for _, a := range p.attached {
		a.refresh()
	}
}

// list names each person once. Nobody may change it.
func (p *presence) list() []protocol.Presence {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.people == nil {
		for _, a := range p.attached {
			name, role := a.name(), a.role()
			if i := slices.IndexFunc(p.people, func(b protocol.Presence) bool { return b.Name == name && b.Role == role }); i >= 0 {
				p.people[i].Again++
			} else if role != anyone {
				p.people = append(p.people, protocol.Presence{Name: name, Role: role})
			}
		}
		slices.SortFunc(p.people, func(a, b protocol.Presence) int { return cmp.Compare(a.Name, b.Name) })
	}
	return p.people
}

// attended reports whether someone is there to answer a question.
func (p *presence) attended() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.attached, func(a *attachment) bool { return a.Answers && a.role().AtLeast(protocol.Operator) })
}
