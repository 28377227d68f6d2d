package heddle

import (
	"context"
	"iter"

	"github.com/heddle-agent/heddle/internal/engine"
	"github.com/heddle-agent/heddle/internal/store"
	"github.com/heddle-agent/heddle/record"
)

// History reads what a session has committed. It is safe for concurrent use.
type History struct {
	reader *store.Reader
}

// Inspection is a session opened only to be read.
type Inspection struct {
	*History
	path string
}

// Inspect opens the session at path for reading. It runs nothing, needs no
// agent, and works while another process has the session open.
func Inspect(ctx context.Context, path string) (*Inspection, error) {
	r, err := store.OpenReader(ctx, path)
	if err != nil {
		return nil, err
	}
	return &Inspection{&History{r}, path}, nil
}

// Live reports whether some process has the session open.
func (i *Inspection) Live() bool { return store.Writing(i.path) }

// Context says how full a strand's context window is.
func (i *Inspection) Context(strand string) (record.Context, error) {
	return engine.StoredContext(i.reader, strand)
}

// Close ends the inspection.
func (i *Inspection) Close() error { return i.reader.Close() }

// Strands describes every strand, in order of name.
func (h *History) Strands() ([]record.StrandInfo, error) { return engine.Strands(h.reader) }

// LastEntry is the id of the newest entry, or zero.
func (h *History) LastEntry() (record.EntryID, error) { return h.reader.LastEntry() }

// Entry reads one entry.
func (h *History) Entry(id record.EntryID) (record.Entry, error) { return h.reader.Entry(id) }

// Entries yields the entries of all strands that follow after, oldest first.
func (h *History) Entries(after record.EntryID) iter.Seq2[record.Entry, error] {
	return engine.Entries(h.reader, after)
}

// Outcome returns how a run ended, or nil if it has not.
func (h *History) Outcome(run record.RunID) (*record.Outcome, error) { return h.reader.Outcome(run) }

// Charges lists the usage ledger, oldest first.
func (h *History) Charges() ([]record.Charge, error) { return h.reader.Charges() }

// SharedFacts reads the facts of [Session.Facts].
func (h *History) SharedFacts() FactReader { return FactReader{h.reader, "fact/"} }

// FeatureFacts reads the private facts of one feature.
func (h *History) FeatureFacts(feature string) FactReader {
	return FactReader{h.reader, "feature/" + feature + "/"}
}
