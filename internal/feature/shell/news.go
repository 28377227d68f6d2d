package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

const (
	ledgerKey = "ledger"
	// toldKey holds the last command that a strand has heard of. It is in the strand's state, so a
	// rewind that takes a note back takes the mark too, and a command that it keeps is told again.
	toldKey = "told"
	// maxKept is how many ended commands each strand keeps.
	maxKept = 20
)

// item is a command. Its note is a fact of its own.
type item struct {
	ID     string `json:"id"`
	Strand string `json:"strand"`
	// After is the strand's leaf when it began.
	After record.EntryID `json:"after"`
}

func (it item) key() string { return "note/" + it.ID }

// ledger is never changed in place.
type ledger struct {
	Begun []item `json:"begun,omitempty"`
	// Ended is in the order that they did.
	Ended []item `json:"ended,omitempty"`
}

func (l ledger) begin(it item) ledger { return ledger{append(slices.Clip(l.Begun), it), l.Ended} }

// end also returns the command that has to make room, if one does.
func (l ledger) end(it item) (_ ledger, dropped []item) {
	own := append(l.on(it.Strand), it)
	dropped = own[:max(0, len(own)-maxKept)]
	return ledger{without(l.Begun, it), append(without(l.Ended, dropped...), it)}, dropped
}

func without(all []item, gone ...item) []item {
	return slices.DeleteFunc(slices.Clone(all), func(it item) bool { return slices.Contains(gone, it) })
}

func (l ledger) on(strand string) []item {
	return slices.DeleteFunc(slices.Clone(l.Ended), func(it item) bool { return it.Strand != strand })
}

// open ends the commands that the last process left running.
func (s *Shell) open(session *heddle.Session, facts *heddle.Facts) error {
	s.session, s.facts = session, facts
	if _, err := facts.Get(ledgerKey, &s.ledger); err != nil || len(s.ledger.Begun) == 0 {
		return err
	}
	return s.settle(s.ledger.Begun)
}

// settle commits ops together with the end of some commands. The caller holds the lock.
func (s *Shell) settle(ended []item, ops ...heddle.Op) error {
	for _, it := range ended {
		var dropped []item
		s.ledger, dropped = s.ledger.end(it)
		for _, old := range dropped {
			ops = append(ops, heddle.Delete(old.key()))
		}
	}
	_, err := s.facts.Commit(append(ops, heddle.Put(ledgerKey, s.ledger))...)
	return err
}

// tell gives a run the commands that its strand has not heard of.
func (s *Shell) tell(_ context.Context, turn *heddle.Turn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ended := s.ledger.on(turn.Strand)
	if len(ended) == 0 {
		return nil
	}
	told, err := turn.State.Get(toldKey)
	if err != nil {
		return err
	}
	// A mark that is not found was dropped, or came with a fork. Either way, all that are here are later.
	for _, it := range ended[slices.IndexFunc(ended, func(it item) bool { return it.ID == told })+1:] {
		var text string
		kept, err := s.stands(it)
		if err == nil && kept {
			_, err = s.facts.Get(it.key(), &text)
			turn.Note(text)
		}
		if err != nil {
			return err
		}
		turn.State.Set(toldKey, it.ID)
	}
	return nil
}

// stands reports whether no rewind has gone back past a command.
func (s *Shell) stands(it item) (bool, error) {
	strand, err := s.session.On(it.Strand).Info()
	if err != nil || it.After == 0 {
		return true, err
	}
	for entry, err := range s.session.Branch(strand.Leaf) {
		if err != nil || entry.ID <= it.After {
			return entry.ID == it.After, err
		}
	}
	return false, nil
}

const cutShort = "[Heddle stopped meanwhile, so its output is lost and it may not have finished]"

func heading(author, script string) string {
	return fmt.Sprintf("$ %s\n[the user %s ran this command, and saw what follows]\n", strings.TrimSpace(script), author)
}

func outcome(out workspace.Output, err error) string {
	ending := fmt.Sprintf("[exit code %d]", out.Code)
	switch {
	case err != nil:
		return fmt.Sprintf("[it could not be run: %v]", err)
	case out.Interrupted:
		ending = "[stopped before it finished]"
	case out.Signal != "":
		ending = fmt.Sprintf("[ended by signal: %s]", out.Signal)
	}
	return strings.Join(append([]string{cmp.Or(strings.TrimRight(out.Text, "\n"), "(no output)"), ending}, out.Notices...), "\n")
}
