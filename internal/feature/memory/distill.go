package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
)

// Purpose is that of distillation's requests, in the ledger.
const Purpose record.Purpose = "memory"

const (
	progressKey = "progress"
	// A pass makes at most passCalls requests, and waits callPatience for each.
	passCalls    = 4
	callPatience = time.Minute
	// maxFailures is how many passes in a row may fail before the session waits to be used again, or asked.
	maxFailures = 3
	// lapse is how late a pass may be. A session that is older is distilled only on request.
	lapse = 24 * time.Hour
	// maxHeard bounds the entries that are remembered to quote the digest.
	maxHeard = 64
)

// ErrNoModel refuses to distil without a model for it.
var ErrNoModel = errors.New(`distilling needs a summarize role whose key is set; add summarize = ["MODEL"] under [roles] in config.toml`)

// progress is how far a session has been distilled.
type progress struct {
	// Cursor is the last entry that has been read, and Heard those up to it that quote the digest.
	Cursor record.EntryID   `json:"cursor"`
	Heard  []record.EntryID `json:"heard,omitempty"`
	// Outbox is committed with the cursor, and emptied once the book has it.
	Outbox []item `json:"outbox,omitempty"`
	// Tried is when the last pass began, and Failures counts those since the last that succeeded.
	Tried    time.Time `json:"tried,omitzero"`
	Failures int       `json:"failures,omitempty"`
}

// next is when a session whose main strand is idle at leaf is to be distilled, or zero.
func (p progress) next(leaf record.Entry, quiet time.Duration, now time.Time) time.Time {
	at := leaf.Time.Add(quiet)
	switch tried := p.Tried.After(leaf.Time); {
	case now.Sub(at) > lapse:
		return time.Time{}
	case len(p.Outbox) > 0:
		return p.Tried
	case leaf.ID <= p.Cursor, tried && p.Failures >= maxFailures:
		return time.Time{}
	case tried:
		return p.Tried.Add(quiet)
	}
	return at
}

// Behind reports whether a session has entries that no pass has read.
func Behind(h *heddle.History, main record.StrandInfo) (bool, error) {
	var p progress
	_, err := h.FeatureFacts(record.MemoryAuthor).Get(progressKey, &p)
	return main.Leaf > p.Cursor || len(p.Outbox) > 0, err
}

func (m *Memory) due() (time.Time, error) {
	main, err := m.session.Info()
	if err != nil || main.Open != "" || main.Leaf == 0 || m.Shared() || !m.Kept() {
		return time.Time{}, err
	}
	p, err := m.stored()
	if err != nil {
		return time.Time{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.leaf.ID != main.Leaf {
		leaf, err := m.session.Entry(main.Leaf)
		if err != nil {
			return time.Time{}, err
		}
		m.leaf = record.Entry{ID: leaf.ID, Time: leaf.Time}
	}
	return p.next(m.leaf, m.After, time.Now()), nil
}

func (m *Memory) stored() (p progress, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.progress == nil {
		if _, err := m.facts.Get(progressKey, &p); err != nil {
			return p, err
		}
		m.progress = &p
	}
	return *m.progress, nil
}

func (m *Memory) store(p progress) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, err := m.facts.Commit(heddle.Put(progressKey, p))
	if err == nil {
		m.progress = &p
	}
	return err
}

func (m *Memory) tend(ctx context.Context) error {
	_, err := m.Distill(ctx)
	return err
}

// Distill makes one pass over what the session has said since the last. With an error, it still reports what it did.
func (m *Memory) Distill(ctx context.Context) (record.Distillation, error) {
	report := record.Distillation{Session: m.Session}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return report, context.Cause(ctx)
	}
	main, err := m.session.Info()
	// Asked after the leaf is known, so nobody else has written up to there.
	switch {
	case err != nil:
		return report, err
	case m.Shared():
		return report, errShared
	case main.Open != "":
		return report, heddle.ErrBusy
	case len(m.Models()) == 0:
		return report, ErrNoModel
	}
	p, err := m.stored()
	if err == nil {
		err = m.publish(ctx, &p, &report)
	}
	if err == nil && p.Cursor < main.Leaf {
		err = m.pass(ctx, &p, main.Leaf, &report)
	}
	report.More = p.Cursor < main.Leaf
	return report, err
}

func (m *Memory) pass(ctx context.Context, p *progress, leaf record.EntryID, report *record.Distillation) error {
	// It counts as failed until it has not, so that one which crashes is not tried for ever.
	p.Tried, p.Failures = time.Now().UTC(), p.Failures+1
	if err := m.store(*p); err != nil {
		return err
	}
	rest, heard, err := m.unread(*p, leaf)
	if err != nil {
		return err
	}
	for calls := 0; calls < passCalls && p.Cursor < leaf; calls++ {
		var part slice
		if part, rest = rest.cut(m.sliceRoom()); len(part) > 0 {
			if p.Outbox, err = m.ask(ctx, part); err != nil {
				return err
			}
		}
		if p.Cursor, p.Heard, p.Failures = leaf, heard, 0; len(rest) > 0 {
			p.Cursor = rest[0].entry - 1
		}
		if err := m.store(*p); err != nil {
			return err
		} else if err := m.publish(ctx, p, report); err != nil {
			return err
		}
	}
	return nil
}

// publish empties the outbox into the book.
func (m *Memory) publish(ctx context.Context, p *progress, report *record.Distillation) error {
	if len(p.Outbox) == 0 {
		return nil
	}
	var learned []record.Memory
	if err := m.add(ctx, func(b *book) error { learned = b.learn(p.Outbox); return nil }); err != nil {
		return err
	}
	report.Learned, p.Outbox = append(report.Learned, learned...), nil
	return m.store(*p)
}

// unread gives what may be distilled of main's branch past the cursor, and the entries that quote the digest.
func (m *Memory) unread(p progress, leaf record.EntryID) (_ slice, heard []record.EntryID, _ error) {
	b, _, err := m.File.read()
	if err != nil {
		return nil, nil, err
	}
	s := newSieve(b, m.Session)
	for _, id := range p.Heard {
		if id > p.Cursor {
			continue
		}
		e, err := m.session.Entry(id)
		if err != nil {
			return nil, nil, err
		}
		heard = append(heard, id)
		s.hear(e)
	}
	var all slice
	for e, err := range m.session.Branch(leaf) {
		if err != nil {
			return nil, nil, err
		} else if e.ID <= p.Cursor {
			break
		}
		if s.hear(e) {
			heard = append(heard, e.ID)
		}
		if said, ok := saidIn(e); ok && !e.Time.Before(m.Created) {
			all = append(all, said)
		}
	}
	slices.Reverse(all)
	slices.Sort(heard)
	return s.sift(all), heard[max(0, len(heard)-maxHeard):], nil
}

// sliceRoom is the bytes of a request that every model of the chain can take.
func (m *Memory) sliceRoom() int {
	room := maxSlice
	for _, link := range m.Models() {
		room = min(room, cmp.Or(link.Info().ContextWindow, maxSlice))
	}
	return room
}

func (m *Memory) ask(ctx context.Context, part slice) ([]item, error) {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	reply, err := m.session.Generate(ctx, m.Models(), Purpose, request(m.Redact(part.String())))
	if err != nil {
		return nil, fmt.Errorf("ask the summarize role: %w", err)
	}
	return part.findings(m.Redact(reply.Message.Text()), reply.Stop, m.Session)
}
