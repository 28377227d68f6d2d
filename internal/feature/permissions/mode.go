package permissions

import (
	"cmp"
	"context"
	"sync"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
)

// toldKey holds the mode that a strand was last told of, if it has been of any.
const toldKey = "mode"

func describe(mode record.Mode) string {
	switch mode {
	case record.ModeWork:
		return "The mode is now work: you may change files and run commands inside the sandbox without asking."
	case record.ModeAsk:
		return "The mode is now ask: the user approves each command and each change to a file. Call the tools as usual, and they will be asked."
	case record.ModePlan:
		return "The mode is now plan: everything is read-only. Investigate, and answer with a plan; files cannot be changed until the user changes the mode."
	}
	return ""
}

// herald tells each strand of the mode by a note, since its system prompt must stay as sent.
type herald struct {
	// confirmed maps a strand to its [knowledge], to spare each step a read.
	confirmed sync.Map
}

// knowledge is a mode that the store was seen to hold during a run. Between runs a rewind may change it.
type knowledge struct {
	run  record.RunID
	mode record.Mode
}

func (h *herald) announce(turn *heddle.Turn, mode record.Mode) error {
	now := knowledge{turn.Run, mode}
	if known, _ := h.confirmed.Load(turn.Strand); known == now {
		return nil
	}
	told, err := turn.State.Get(toldKey)
	if err != nil {
		return err
	}
	if cmp.Or(record.Mode(told), record.ModeWork) == mode {
		h.confirmed.Store(turn.Strand, now)
		return nil
	}
	h.confirmed.Delete(turn.Strand) // until the note is known to have been committed
	turn.State.Set(toldKey, string(mode))
	turn.Note(describe(mode))
	return nil
}

func carryMode(_ context.Context, turn *heddle.Turn) (string, error) {
	told, err := turn.State.Get(toldKey)
	return describe(record.Mode(told)), err
}
