package store

import (
	"encoding/json"

	"github.com/heddle-agent/heddle/record"
)

// lineage selects the entry ?1 and its ancestors, newest first: at most ?2 of them, unless that is negative.
const lineage = `WITH RECURSIVE lineage (id, parent, kind) AS (
	SELECT id, parent, kind FROM entries WHERE id = ?1 UNION ALL
	SELECT e.id, e.parent, e.kind FROM entries e JOIN lineage l ON e.id = l.parent AND e.id < l.id LIMIT ?2) `

// Link is an entry without its body.
type Link struct {
	ID   record.EntryID
	Kind record.Kind
}

// Lineage lists leaf and all its ancestors, newest first.
func (r *Reader) Lineage(leaf record.EntryID) ([]Link, error) {
	var links []Link
	var l Link
	err := r.read(lineage+"SELECT id, kind FROM lineage", []any{leaf, -1},
		func() error { links = append(links, l); return nil }, &l.ID, &l.Kind)
	if err == nil && leaf != 0 && len(links) == 0 {
		err = noEntry(leaf)
	}
	return links, err
}

// Ancestors lists up to limit entries, from leaf towards the root.
func (r *Reader) Ancestors(leaf record.EntryID, limit int) ([]record.Entry, error) {
	entries, err := bodies[record.Entry](r, lineage+"SELECT body FROM entries WHERE id IN (SELECT id FROM lineage) ORDER BY id DESC", leaf, limit)
	if err == nil && leaf != 0 && len(entries) == 0 {
		err = noEntry(leaf)
	}
	return entries, err
}

// Mark is one row of the trail, which remembers each write to a strand's state so that it can be taken back.
type Mark struct {
	// The write belongs to each branch that holds Entry and, if that is a reply, the first Results of its results.
	Entry   record.EntryID
	Results int
	Key     string
	// Value is nil for a deletion.
	Value json.RawMessage
}

// State replays the trail along a [Reader.Lineage].
func (r *Reader) State(links []Link) (map[string]json.RawMessage, error) {
	results, n := make(map[record.EntryID]int, len(links)), 0
	for _, l := range links {
		switch results[l.ID] = n; l.Kind {
		case record.KindResult:
			n++
		case record.KindReply:
			n = 0
		}
	}
	latest := map[string]int64{}
	var row int64
	var m Mark
	err := r.read("SELECT id, entry, results, key FROM trail ORDER BY entry, id", nil, func() error {
		if n, held := results[m.Entry]; held && n >= m.Results {
			latest[m.Key] = row
		}
		return nil
	}, &row, &m.Entry, &m.Results, &m.Key)
	if err != nil {
		return nil, err
	}
	state := map[string]json.RawMessage{}
	for key, row := range latest {
		var value []byte
		if err := r.read("SELECT value FROM trail WHERE id = ?", []any{row}, func() error { return nil }, &value); err != nil {
			return nil, err
		} else if len(value) > 0 {
			state[key] = value
		}
	}
	return state, nil
}
