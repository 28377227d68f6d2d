package snapshot

import (
	"math"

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

// Since returns each path's changes, oldest first, by the operations that began once entry was committed.
func (h *History) Since(entry record.EntryID) map[string][]Change {
	changes := map[string][]Change{}
	for _, r := range h.Operations {
		if r.Stamp >= entry {
			for _, change := range r.Changes {
				changes[change.Path] = append(changes[change.Path], change)
			}
		}
	}
	return changes
}

// LastRewind returns the latest rewind with the given key, or with any if that is empty.
func (h *History) LastRewind(key string) (last Record, ok bool) {
	for _, r := range h.Operations {
		if r.Event == Rewind && (key == "" || r.Key == key) {
			last, ok = r, true
		}
	}
	return last, ok
}
