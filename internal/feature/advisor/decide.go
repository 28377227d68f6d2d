package advisor

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/record"
)

// remembered is how many pieces of advice a repeat is looked for among.
const remembered = 32

// state is all that is stored.
type state struct {
	record.Advisor
	// Cursor is the newest of main's entries that a review was given.
	Cursor record.EntryID `json:"cursor,omitempty"`
	// Run and Step are where main then stood. Ended is the last of its runs whose end needs no review.
	Run   record.RunID `json:"run,omitempty"`
	Step  int          `json:"step,omitempty"`
	Ended record.RunID `json:"ended,omitempty"`
	// Given has a digest of each piece of advice, oldest first. It is never changed in place.
	Given []string `json:"given,omitempty"`
	// Blocked is the review that last blocked, and Woke main's leaf when it was last woken.
	Blocked int            `json:"blocked,omitempty"`
	Woke    record.EntryID `json:"woke,omitempty"`
}

// due says whether a review should begin. Nothing is queued while one is under way: the next takes all that is new.
func (s state) due(main record.StrandInfo, busy bool, c Config) bool {
	switch {
	case s.Off || busy:
		return false
	case main.Open == "":
		return c.Standing && main.Last != s.Ended
	case main.Open == s.Run:
		return main.Steps-s.Step >= c.Every
	}
	return main.Steps >= c.Every || c.Standing && main.Last != s.Ended
}

// passed has all that main has done count as seen.
func (s state) passed(main record.StrandInfo) state {
	s.Cursor, s.Run, s.Step, s.Ended = main.Leaf, main.Open, main.Steps, main.Last
	return s
}

// verdict is how much a review found.
type verdict string

const (
	quiet verdict = "quiet"
	nudge verdict = "nudge"
	block verdict = "block"
)

// moment is how main stands when advice comes.
type moment struct {
	leaf record.EntryID
	// rewound says that the work that was reviewed has been taken back.
	rewound bool
	// wakeable says that it has just completed a run, and that a person has spoken since it was last woken.
	wakeable bool
}

// weigh decides what advice comes to, and whether it starts a run.
func (s state) weigh(v verdict, text string, m moment, cooldown int) (_ state, _ verdict, wake bool) {
	sum := sha256.Sum256([]byte(strings.Join(strings.Fields(strings.ToLower(text)), " ")))
	digest := hex.EncodeToString(sum[:12])
	switch {
	case v == quiet || s.Off || m.rewound:
		return s, quiet, false
	case slices.Contains(s.Given, digest):
		s.Dropped++
		return s, quiet, false
	}
	s.Given, s.Latest = append(slices.Clone(s.Given[max(0, len(s.Given)-remembered+1):]), digest), text
	if v == nudge || s.Blocked > 0 && s.Reviews-s.Blocked <= cooldown {
		s.Nudges++
		return s, nudge, false
	}
	if s.Blocks, s.Blocked = s.Blocks+1, s.Reviews; m.wakeable {
		s.Woke = m.leaf
	}
	return s, block, m.wakeable
}
