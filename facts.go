package heddle

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/heddle-agent/heddle/internal/engine"
	"github.com/heddle-agent/heddle/internal/store"
	"github.com/heddle-agent/heddle/record"
)

// Limits on one fact, in bytes.
const (
	MaxFactKey   = 1 << 10
	MaxFactValue = 4 << 20
)

// FactReader reads one namespace of facts. Every key is taken as relative to the
// namespace, so no key reaches outside it.
type FactReader struct {
	reader *store.Reader
	prefix string
}

// Get decodes a fact into value and returns its Seq. A fact that does not exist
// has a Seq of zero, and leaves value alone.
func (r FactReader) Get(key string, value any) (record.Seq, error) {
	fact, err := r.reader.Register(r.prefix + key)
	if err != nil || fact.Seq == 0 {
		return 0, err
	}
	if err := json.Unmarshal(fact.Value, value); err != nil {
		return 0, fmt.Errorf("fact %q: %w", key, err)
	}
	return fact.Seq, nil
}

// List returns, in order, the facts whose keys start with prefix.
func (r FactReader) List(prefix string) ([]record.Fact, error) {
	facts, err := r.reader.Registers(r.prefix + prefix)
	for i := range facts {
		facts[i].Key = strings.TrimPrefix(facts[i].Key, r.prefix)
	}
	return facts, err
}

// Facts reads and writes one namespace of durable JSON values.
type Facts struct {
	FactReader
	session *Session
}

// Receipt is a transaction that is on disk.
type Receipt struct {
	// Seq is now that of each fact that was put.
	Seq record.Seq
	// Runs has the run of each [Deliver], in order.
	Runs []*Run
}

// Commit applies all of ops or none. Together, [Expect], [Put] and [Deliver] send
// a message exactly once: the mark and the message cannot be parted by a crash.
func (f *Facts) Commit(ops ...Op) (Receipt, error) {
	w := engine.Write{Expect: map[string]record.Seq{}, Registers: map[string]json.RawMessage{}}
	for _, op := range ops {
		if err := op.add(&w, f.prefix); err != nil {
			return Receipt{}, err
		}
	}
	seq, runs, err := f.session.engine.Commit(w)
	receipt := Receipt{Seq: seq}
	for _, id := range runs {
		receipt.Runs = append(receipt.Runs, f.session.Run(id))
	}
	return receipt, err
}

// Op is one part of a transaction.
type Op struct {
	add func(w *engine.Write, prefix string) error
}

// Expect fails the transaction with [ErrConflict] unless the fact still has that
// Seq. Zero expects it not to exist.
func Expect(key string, seq record.Seq) Op {
	return Op{func(w *engine.Write, prefix string) error {
		w.Expect[prefix+key] = seq
		return nil
	}}
}

// Put sets a fact to value, as JSON.
func Put(key string, value any) Op {
	return Op{func(w *engine.Write, prefix string) error {
		text, err := store.Encode(value)
		switch {
		case key == "" || len(key) > MaxFactKey || !utf8.ValidString(key):
			return fmt.Errorf("fact %.40q: a key is 1 to %d bytes of UTF-8", key, MaxFactKey)
		case err != nil:
			return fmt.Errorf("fact %q: %w", key, err)
		case len(text) > MaxFactValue:
			return fmt.Errorf("fact %q is over %d MB; keep the value in a file", key, MaxFactValue>>20)
		}
		w.Registers[prefix+key] = text
		return nil
	}}
}

// Delete removes a fact, if it exists.
func Delete(key string) Op {
	return Op{func(w *engine.Write, prefix string) error {
		w.Registers[prefix+key] = nil
		return nil
	}}
}

// Deliver gives an input to a strand.
func Deliver(strand string, how record.Delivery, in record.Input) Op {
	return Op{func(w *engine.Write, _ string) error {
		w.Deliveries = append(w.Deliveries, engine.Delivery{Strand: strand, How: how, Input: in})
		return nil
	}}
}

// NewStrand creates a strand, or fails the transaction with [ErrStrandExists].
// Its history is the branch that ends at the entry from, or empty if that is zero.
func NewStrand(name string, config record.StrandConfig, from record.EntryID) Op {
	return Op{func(w *engine.Write, _ string) error {
		w.Strands = append(w.Strands, engine.NewStrand{Name: name, Config: config, From: from})
		return nil
	}}
}
