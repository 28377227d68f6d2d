// Package rewind takes a conversation, its files or both back to an entry, and undoes that.
package rewind

import (
	"context"
	"errors"
	"fmt"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// ErrNothing means that there is nothing to go back to.
var ErrNothing = errors.New("there is nothing to rewind")

// latestKey holds the [move] that an undo takes back.
const latestKey = "latest"

// Request says how far to go back, and with what.
type Request struct {
	// Key makes the request act once. It may be empty.
	Key    string
	Strand string
	// To is the last entry to keep. Nil means the one before the strand's latest input.
	To *record.EntryID
	// Undo takes back the latest rewind, whatever the other fields say of how far and with what.
	Undo                bool
	Conversation, Files bool
	// Force and Digest are as in [workspace.Rewind].
	Force  bool
	Digest string
}

// Result is what a rewind does.
type Result struct {
	To record.EntryID
	// Input is the first input that the conversation loses, if any.
	Input string
	Files record.FileChanges
}

// move is one rewind, settled.
type move struct {
	Strand       string         `json:"strand"`
	From         record.EntryID `json:"from"`
	To           record.EntryID `json:"to"`
	Conversation bool           `json:"conversation,omitempty"`
	Files        bool           `json:"files,omitempty"`
}

// Rewinder rewinds one session. Its methods must not overlap each other or an input.
type Rewinder struct {
	files   func() (*workspace.Journal, error)
	session *heddle.Session
	facts   *heddle.Facts
}

// New returns a rewinder of the files that files gives.
func New(files func() (*workspace.Journal, error)) *Rewinder { return &Rewinder{files: files} }

// Feature ties the rewinder to its session.
func (r *Rewinder) Feature() heddle.Feature {
	return heddle.Feature{
		Name: "rewind",
		Open: func(s *heddle.Session, facts *heddle.Facts) error { r.session, r.facts = s, facts; return nil },
		// The baseline is taken while the model writes its first reply.
		RunStart: func(context.Context, *heddle.Turn) error {
			if files, err := r.files(); err == nil {
				files.Warm()
			}
			return nil
		},
	}
}

// Preview says what Apply would do.
func (r *Rewinder) Preview(ctx context.Context, req Request) (Result, error) {
	m, err := r.settle(req)
	if err != nil {
		return Result{}, err
	}
	return r.moveFiles(ctx, req, m, true)
}

// Apply rewinds. The files go first, so a request that a crash cut short is finished by sending it again.
func (r *Rewinder) Apply(ctx context.Context, req Request) (Result, error) {
	var m move
	doneKey := "done/" + req.Key
	if done, err := r.facts.Get(doneKey, &m); err != nil {
		return Result{}, err
	} else if done != 0 {
		return r.moveFiles(ctx, req, m, false) // the journal knows the key too, and only answers
	}
	m, err := r.settle(req)
	if err != nil {
		return Result{}, err
	}
	for _, strand := range r.session.Live() {
		if strand.Open != "" && (m.Files || strand.Name == m.Strand) {
			return Result{}, fmt.Errorf("strand %s: %w", strand.Name, heddle.ErrBusy)
		}
	}
	result, err := r.moveFiles(ctx, req, m, false)
	if err != nil {
		return Result{}, err
	}
	ops := []heddle.Op{heddle.Put(latestKey, m)}
	if req.Key != "" {
		ops = append(ops, heddle.Put(doneKey, m))
	}
	if m.Conversation {
		ops = append(ops, heddle.Rewind(m.Strand, m.To))
	}
	_, err = r.facts.Commit(ops...)
	return result, err
}

func (r *Rewinder) settle(req Request) (m move, err error) {
	if req.Undo {
		if seq, err := r.facts.Get(latestKey, &m); err != nil || seq == 0 {
			return m, errors.Join(err, fmt.Errorf("%w: the session has had no rewind to undo", ErrNothing))
		}
		m.To = m.From
	} else {
		m = move{Strand: req.Strand, Conversation: req.Conversation, Files: req.Files}
	}
	strand, err := r.session.On(m.Strand).Info()
	switch m.From = strand.Leaf; {
	case err != nil || req.Undo:
	case !m.Conversation && !m.Files:
		err = fmt.Errorf("%w: choose the conversation, the files or both", ErrNothing)
	case req.To == nil:
		m.To, err = r.beforeLatestInput(m.From)
	case *req.To != 0:
		m.To = *req.To
		_, err = r.session.Entry(m.To)
	}
	return m, err
}

func (r *Rewinder) beforeLatestInput(leaf record.EntryID) (record.EntryID, error) {
	for entry, err := range r.session.Branch(leaf) {
		if err != nil || entry.Kind == record.KindInput {
			return entry.Parent, err
		}
	}
	return 0, fmt.Errorf("%w: the conversation has no input", ErrNothing)
}

func (r *Rewinder) moveFiles(ctx context.Context, req Request, m move, preview bool) (result Result, err error) {
	if result.To = m.To; m.Conversation && !req.Undo {
		for entry, err := range r.session.Branch(m.From) {
			if err != nil {
				return result, err
			} else if entry.ID <= m.To {
				break
			} else if entry.Kind == record.KindInput {
				result.Input = entry.Message.Text()
			}
		}
	}
	if !m.Files {
		return result, nil
	}
	files, err := r.files()
	if err == nil {
		result.Files, err = files.Rewind(ctx, workspace.Rewind{Key: req.Key, To: m.To, Undo: req.Undo, Force: req.Force, Preview: preview, Digest: req.Digest})
	}
	return result, err
}
