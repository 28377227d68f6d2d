package permissions

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
)

// Errors to test for with [errors.Is].
var (
	// ErrNoGrant means that the session remembers nothing under that id.
	ErrNoGrant = errors.New("no such grant")
	// ErrOnceOnly refuses to remember an answer that cannot be.
	ErrOnceOnly = errors.New("this answer cannot be remembered")
)

const grantPrefix = "grant/"

// remembered is a grant as it is stored.
type remembered struct {
	grant
	By string    `json:"by"`
	At time.Time `json:"at"`
}

// memory is the session's grants. Others commit its changes, so it keeps no copy.
type memory struct {
	facts *heddle.Facts
	// used is false only while there can be no grant, which spares most sessions all reads.
	used atomic.Bool
}

func (m *memory) open(facts *heddle.Facts) error {
	all, err := facts.List(grantPrefix)
	m.facts = facts
	m.used.Store(len(all) > 0)
	return err
}

func (m *memory) grants() (gs grants, err error) {
	if !m.used.Load() {
		return nil, nil
	}
	all, err := load(m.facts.FactReader)
	for _, r := range all {
		gs = append(gs, r.grant)
	}
	return gs, err
}

func load(reader heddle.FactReader) ([]remembered, error) {
	facts, err := reader.List(grantPrefix)
	all := make([]remembered, len(facts))
	for i, fact := range facts {
		err = cmp.Or(err, json.Unmarshal(fact.Value, &all[i]))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the session's remembered approvals: %w", err)
	}
	return all, nil
}

// Remember returns the op that stores what q offered to keep. Commit it in one
// transaction with [heddle.Answer], which checks that q is still open.
func (p *Permissions) Remember(q record.Question, a record.Answer, at time.Time) (heddle.Op, error) {
	g := keptBy(q)
	switch {
	case !a.Allow:
		return heddle.Op{}, fmt.Errorf("%w: it is a refusal; use a deny rule", ErrOnceOnly)
	case q.Keeps == "" || q.Keeps != g.offer():
		return heddle.Op{}, fmt.Errorf("%w: the question is asked each time; allow it once", ErrOnceOnly)
	case a.Digest != q.Digest:
		return heddle.Op{}, fmt.Errorf("%w: it is for another question", heddle.ErrStale)
	}
	p.memory.used.Store(true)
	return p.memory.facts.Bind(heddle.Put(grantPrefix+g.id(), remembered{g, a.Author, at.UTC()})), nil
}

// Forget returns the op that takes back a grant.
func (p *Permissions) Forget(id string) (heddle.Op, error) {
	seq, err := p.memory.facts.Get(grantPrefix+id, new(remembered))
	if err == nil && seq == 0 {
		err = fmt.Errorf("%w: %q; list the session's grants for their ids", ErrNoGrant, id)
	}
	return p.memory.facts.Bind(heddle.Delete(grantPrefix + id)), err
}

// Grants lists what a session remembers, oldest first.
func Grants(h *heddle.History) (list []record.Grant, err error) {
	all, err := load(h.FeatureFacts(featureName))
	slices.SortStableFunc(all, func(a, b remembered) int { return a.At.Compare(b.At) })
	for _, r := range all {
		list = append(list, record.Grant{ID: r.id(), Text: r.String(), By: r.By, At: r.At})
	}
	return list, err
}
