package peers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-agent/heddle/record"
)

const (
	maxLinks = 256
	// Of the mostSeen latest sessions, a list has at most mostListed that are linked by default.
	mostSeen, mostListed = 100, 20
)

// Visit calls f with a session's feature, or fails with [ErrGone]. Visits never nest, so no order of locks is needed.
type Visit func(session string, f func(*Peers) error) error

// ErrGone is a session that does not exist.
var ErrGone = errors.New("no such session")

// Link opens a route, or changes whether it wakes. Links and unlinks must not overlap.
//
// Each takes a commit in both sessions. The sender's is the first of a link and the last
// of an unlink, so all that a crash can leave is a sender that asks in vain.
func Link(visit Visit, key string, route record.Route, wake bool) error {
	if route.From.Session == route.To.Session {
		return record.Invalidf("both ends are in session %s; a link joins two sessions", route.To.Session)
	}
	grant := Grant{Route: route, Wake: wake}
	if err := visit(route.To.Session, func(p *Peers) error { return fit(p.self(), route.To) }); err != nil {
		return err
	}
	if err := visit(route.From.Session, func(p *Peers) error {
		self := p.self()
		if grant.FromShared = self.Shared; len(without(self.Book.Links, route)) >= maxLinks {
			return record.Invalidf("session %s has %d links, which is the most; remove one with `heddle peer unlink`", self.Session, maxLinks)
		} else if err := fit(self, route.From); err != nil {
			return err
		}
		return p.edit(key, func(b *Book) { b.Links = with(b.Links, grant) })
	}); err != nil {
		return err
	}
	return visit(route.To.Session, func(p *Peers) error {
		grant.ToShared = p.config.Self().Shared
		return p.edit(keyAt(key, route), func(b *Book) { b.Grants = with(b.Grants, grant) })
	})
}

// keyAt makes a key, which is unique only within the sender, fit for the receiver.
func keyAt(key string, route record.Route) string {
	if key == "" {
		return ""
	}
	return route.From.Session + " " + key
}

func fit(c Card, end record.Address) error {
	if c.Archived {
		return record.Invalidf("session %s is archived; bring it back with `heddle sessions restore %[1]s`", c.Session)
	} else if !slices.Contains(c.Strands, end.Strand) {
		return record.Invalidf("session %s has no strand %.80q; `heddle sessions strands %[1]s` lists them", c.Session, end.Strand)
	}
	return nil
}

// Unlink closes a route, even one that is linked by default. Letters that are still on their way are refused.
func Unlink(visit Visit, key string, route record.Route) error {
	err := visit(route.To.Session, func(p *Peers) error {
		if !slices.Contains(p.self().Strands, route.To.Strand) {
			return record.Invalidf("session %s has no strand %.80q; `heddle peer inspect %[1]s` lists its links", route.To.Session, route.To.Strand)
		}
		return p.edit(keyAt(key, route), func(b *Book) { b.Grants = with(b.Grants, Grant{Route: route, Cut: true}) })
	})
	gone := errors.Is(err, ErrGone)
	if err != nil && !gone {
		return err
	}
	failed := visit(route.From.Session, func(p *Peers) error {
		if _, linked := find(p.self().Book.Links, route); gone && !linked {
			return err
		}
		return p.edit(key, func(b *Book) { b.Links = without(b.Links, route) })
	})
	if failed != nil && !gone {
		return fmt.Errorf("the link is cut, but the sender still lists it until you unlink again: %w", failed)
	}
	return failed
}

func (p *Peers) edit(key string, change func(*Book)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := p.book
	change(&next)
	_, err := p.commit(next, once(key))
	return err
}

// Inspect lists the links out of a session and into it: the owner's, and then those by default with the latest sessions.
func Inspect(ctx context.Context, e Exchange, self Card, defaults Defaults) (links []record.Link, _ error) {
	for _, g := range slices.Concat(self.Book.Links, self.Book.Grants) {
		if g.Cut {
			continue
		}
		id := g.To.Session
		if id == self.Session {
			id = g.From.Session
		}
		switch other, err := e.Look(ctx, id); {
		case err != nil:
			links = append(links, record.Link{Route: g.Route, Wake: g.Wake, Problem: "the other session cannot be read"})
		case !other.Gone || id == g.To.Session: // a grant to a sender that is gone allows nothing
			links = append(links, describe(g.Route, self, other, defaults))
		}
	}
	listed := 0
	err := byDefault(ctx, e, self, defaults, func(out, in record.Link) bool {
		for _, link := range []record.Link{out, in} {
			if link.Default && !slices.ContainsFunc(links, func(l record.Link) bool { return l.Route == link.Route }) {
				links = append(links, link)
			}
		}
		listed++
		return listed < mostListed
	})
	return links, err
}

// describe judges a route between a session and another, in either direction.
func describe(route record.Route, self, other Card, defaults Defaults) record.Link {
	from, to := self, other
	if route.To.Session == self.Session {
		from, to = other, self
	}
	link := judge(route, from, to, defaults, false)
	link.Title, link.Workspace = other.Title, other.Project
	for _, l := range only(from.Outbox, route) {
		if l.Number > to.Book.Receipt(route).Through {
			link.Waiting++
		}
	}
	return link
}

// byDefault calls more with the routes to and from each session that has a default link with this one, until it has had enough.
func byDefault(ctx context.Context, e Exchange, self Card, defaults Defaults, more func(out, in record.Link) bool) error {
	if !defaults.On || self.Shared {
		return nil
	}
	project := self.Project
	if defaults.Everywhere {
		project = ""
	}
	ids, err := e.Sessions(ctx, project)
	for _, id := range ids[:min(len(ids), mostSeen)] {
		other, err := e.Look(ctx, id)
		if err != nil || other.Gone || other.Archived {
			continue // one bad file does not hide the others
		}
		here, there := record.ParseAddress(self.Session), record.ParseAddress(id)
		out, in := describe(record.Route{From: here, To: there}, self, other, defaults), describe(record.Route{From: there, To: here}, self, other, defaults)
		if (out.Default || in.Default) && !more(out, in) {
			break
		}
	}
	return err
}
