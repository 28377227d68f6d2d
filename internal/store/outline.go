package store

import "github.com/heddle-agent/heddle/record"

// Outline lists, oldest first, the entries that give the tree its shape: inputs, ends of runs, tips, places
// where it branches, those in also, and whatever an input or a rewind follows. The Parent of each is its
// nearest ancestor among them. No other entry's body is read.
func (r *Reader) Outline(also ...record.EntryID) ([]record.Entry, error) {
	type link struct {
		id, parent record.EntryID
		kind       record.Kind
	}
	var links []link
	var l link
	children, keep := map[record.EntryID]int{}, map[record.EntryID]bool{}
	err := r.read("SELECT id, parent, kind FROM entries ORDER BY id", nil, func() error {
		links = append(links, l)
		if children[l.parent]++; l.kind == record.KindInput || l.kind == record.KindRewind {
			keep[l.id], keep[l.parent] = true, true
		}
		return nil
	}, &l.id, &l.parent, &l.kind)
	if err != nil {
		return nil, err
	}
	for _, id := range also {
		keep[id] = true
	}
	var outline []record.Entry
	nearest := map[record.EntryID]record.EntryID{}
	for _, l := range links {
		if nearest[l.id] = nearest[l.parent]; !keep[l.id] && children[l.id] == 1 && l.kind != record.KindEnd {
			continue
		}
		e, err := r.Entry(l.id)
		if err != nil {
			return nil, err
		}
		e.Parent, nearest[l.id] = nearest[l.parent], l.id
		outline = append(outline, e)
	}
	return outline, nil
}
