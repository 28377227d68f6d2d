package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/planner"
	"github.com/heddle-agent/heddle/internal/store"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// MaxInput is the most bytes of text and images that one input may hold.
const MaxInput = 32 << 20

var (
	// ErrStrandExists refuses a second strand of the same name.
	ErrStrandExists = errors.New("a strand of that name exists")

	plainName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.:-]*$`)
)

// Write is one transaction from outside the engine.
type Write struct {
	Expect     map[string]record.Seq
	Registers  map[string]json.RawMessage
	Strands    []NewStrand
	Deliveries []Delivery
}

// NewStrand creates a strand, whose history is that of the entry From.
type NewStrand struct {
	Name   string
	Config record.StrandConfig
	From   record.EntryID
}

// Delivery is an input for a strand.
type Delivery struct {
	Strand string
	How    record.Delivery
	Input  record.Input
}

// Commit applies w whole or not at all, and returns the run of each delivery.
func (e *Engine) Commit(w Write) (seq record.Seq, runs []record.RunID, err error) {
	seq, err = e.admit(func(t *txn) error {
		t.tx.Expect = w.Expect
		maps.Copy(t.tx.Registers, w.Registers)
		// A spent mark is the better reason to give, whatever else is wrong.
		if err := e.store.Check(w.Expect); err != nil {
			return err
		}
		for _, s := range w.Strands {
			if err := t.create(s); err != nil {
				return err
			}
		}
		for _, d := range w.Deliveries {
			run, err := t.deliver(d)
			if err != nil {
				return err
			}
			runs = append(runs, run)
		}
		if len(runs) == 0 {
			return nil
		}
		return t.proceed()
	})
	if err != nil {
		return 0, nil, err
	}
	return seq, runs, nil
}

// Proceed lets the runs that were open when the session was last closed go on.
func (e *Engine) Proceed() error {
	_, err := e.admit((*txn).proceed)
	return err
}

// Resume goes on with a strand's open run or held queue, and names the run, if there is one.
func (e *Engine) Resume(strand string, limits record.Limits) (record.RunID, error) {
	return e.drive(strand, planner.Resume{Limits: limits})
}

// Compact asks for a strand's history to be compacted, and names the run that will do it.
func (e *Engine) Compact(strand string) (record.RunID, error) {
	return e.drive(strand, planner.Compact{})
}

func (e *Engine) drive(strand string, event planner.Event) (run record.RunID, err error) {
	_, err = e.admit(func(t *txn) (err error) {
		if run, err = t.step(strand, event); err != nil {
			return err
		}
		return t.proceed()
	})
	return run, err
}

// Abort records that a run is to stop, and then signals it. It does not wait.
func (e *Engine) Abort(run record.RunID) error {
	_, err := e.admit(func(t *txn) error {
		_, err := t.step(run.Strand(), planner.Abort{Run: run})
		return err
	})
	return err
}

func (e *Engine) admit(plan func(*txn) error) (record.Seq, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.halted != nil:
		return 0, e.halted
	case e.closing:
		return 0, ErrClosed
	}
	t := e.begin()
	if err := plan(t); err != nil {
		return 0, err
	}
	return t.commit()
}

func (t *txn) deliver(d Delivery) (record.RunID, error) {
	size, blank := 0, true
	for _, p := range d.Input.Parts {
		switch {
		case p.Kind == model.PartText:
			size, blank = size+len(p.Text), blank && strings.TrimSpace(p.Text) == ""
		case p.Kind == model.PartImage && p.Image != nil:
			size, blank = size+len(p.Image.Data), false
		default:
			return "", fmt.Errorf("an input holds text and images, not a part of kind %q", p.Kind)
		}
	}
	switch {
	case !slices.Contains([]record.Delivery{record.Prompt, record.Steer, record.FollowUp}, d.How):
		return "", fmt.Errorf("unknown delivery %q; use prompt, steer or follow_up", d.How)
	case blank:
		return "", errors.New("the input is empty; say what you want done")
	case size > MaxInput:
		return "", fmt.Errorf("the input is over %d MB; put it in a file and name the file", MaxInput>>20)
	}
	d.Input.Parts = cleanParts(d.Input.Parts)
	return t.step(d.Strand, planner.Admit{Input: d.Input, Delivery: d.How})
}

func (t *txn) create(n NewStrand) error {
	switch {
	case !plainName.MatchString(n.Name) || len(n.Name) > 128:
		return fmt.Errorf("strand %q: a name is up to 128 letters, digits and _.:-", n.Name)
	case t.e.strands[n.Name] != nil || t.changes[n.Name] != nil:
		return fmt.Errorf("strand %q: %w", n.Name, ErrStrandExists)
	}
	for _, name := range n.Config.Tools {
		if t.e.tools.byName[name] == nil {
			return fmt.Errorf("strand %q: the agent has no tool %q", n.Name, name)
		}
	}
	if n.From != 0 {
		if _, err := t.e.store.Entry(n.From); err != nil {
			return err
		}
	}
	config, err := store.Encode(n.Config)
	t.tx.Registers[strandKey(n.Name, configKey)] = config
	t.changes[n.Name] = &change{
		strand: &strand{config: n.Config, state: planner.Strand{Name: n.Name}},
		state:  planner.Strand{Name: n.Name, Leaf: n.From},
	}
	return err
}

// Strand describes one strand.
func (e *Engine) Strand(name string) (record.StrandInfo, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s := e.strands[name]; s != nil {
		return s.info(), nil
	}
	return record.StrandInfo{}, fmt.Errorf("%w: %q", ErrNoStrand, name)
}
