package snapshot

import (
	"cmp"
	"math"
	"slices"

	"github.com/heddle-agent/heddle/record"
)

// Ongoing is the stamp of a gap that has not ended.
const Ongoing record.EntryID = math.MaxInt64

// History is a log, folded.
type History struct {
	// Operations are the commands, tools and rewinds, oldest first. Of the first
	// two, only those that changed something.
	Operations []Record
	// LastCommand is the stamp of the latest command, or nil if there has been none.
	LastCommand *record.EntryID
	Gaps        map[string]Record
	// Running and Changing are the Start, and the Intent or Plan, that have not been closed.
	Running, Changing *Record
}

// Add folds in the next record.
func (h *History) Add(r Record) {
	r.Seen, r.blobs = nil, nil
	switch r.Event {
	case Start:
		h.Running, h.LastCommand = &r, &r.Stamp
	case Command:
		h.Running, h.LastCommand = nil, &r.Stamp
	case Intent, Plan:
		h.Changing = &r
	case Tool, Rewind:
		h.Changing = nil
	case Gap:
		if h.Gaps == nil {
			h.Gaps = map[string]Record{}
		}
		h.Gaps[r.Key] = r
	}
	if r.Event == Rewind || (r.Event == Command || r.Event == Tool) && len(r.Changes) > 0 {
		h.Operations = append(h.Operations, r)
	}
}

// Since returns the operations that began once entry was committed.
func (h *History) Since(entry record.EntryID) []Record {
	return slices.DeleteFunc(slices.Clone(h.Operations), func(r Record) bool { return r.Stamp < entry })
}

// FromRewind returns the operations from the latest rewind with the given key, or with any if that is empty.
func (h *History) FromRewind(key string) []Record {
	for i, r := range slices.Backward(h.Operations) {
		if r.Event == Rewind && (key == "" || r.Key == key) {
			return h.Operations[i:]
		}
	}
	return nil
}

// ByPath returns each path's changes, oldest first, that operations made for strands. No strands means all.
func ByPath(operations []Record, strands []string) map[string][]Change {
	ours := func(strand string) bool { return len(strands) == 0 || slices.Contains(strands, strand) }
	changes := map[string][]Change{}
	for _, r := range operations {
		others := len(slices.DeleteFunc(slices.Clone(r.Strands), ours))
		if others > 0 && others == len(r.Strands) {
			continue
		}
		for _, change := range r.Changes {
			if others > 0 {
				change.Doubt = cmp.Or(change.Doubt, Shared)
			}
			changes[change.Path] = append(changes[change.Path], change)
		}
	}
	return changes
}
