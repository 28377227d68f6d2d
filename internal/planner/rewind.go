package planner

import "github.com/heddle-agent/heddle/record"

// Place is a point in the tree, with what a [Strand] keeps about the branch that ends there.
type Place struct {
	Leaf, Pin, From record.EntryID
	Last            record.RunID
}

// At returns the strand moved to a place. Its counts and its queue stay with it.
func (s Strand) At(p Place) Strand {
	s.Leaf, s.Pin, s.From, s.Last, s.Compact = p.Leaf, p.Pin, p.From, p.Last, false
	if p.Last.Strand() != s.Name {
		s.Last = ""
	}
	return s
}

// Rewind has an idle strand go on from another place.
type Rewind struct{ To Place }

func (r Rewind) apply(s *step) error {
	if s.run() != nil {
		return ErrBusy
	}
	left := s.Strand.Leaf
	s.Strand = s.Strand.At(r.To)
	s.write(record.Entry{Kind: record.KindRewind, Left: left})
	return nil
}
