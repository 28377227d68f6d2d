package planner

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/model"
)

const (
	// refuseAfter failed turns, the same calls are refused.
	refuseAfter = 3
	// endAfter failed turns, the refusal among them, the same calls end the run.
	endAfter = refuseAfter + 1
)

// Streak counts consecutive turns that made the same calls and saw them all fail.
// A turn in which anything worked is progress, and ends it.
type Streak struct {
	Digest string `json:"digest"`
	Turns  int    `json:"turns"`
}

func (k Streak) stuck(calls []model.Call) bool {
	return k.Turns >= refuseAfter && k.Digest == digest(calls)
}

func (k Streak) after(b Batch) Streak {
	if b.Worked {
		return Streak{}
	}
	calls := make([]model.Call, len(b.Calls))
	for i, c := range b.Calls {
		calls[i] = c.Call
	}
	if d := digest(calls); d != k.Digest {
		return Streak{Digest: d, Turns: 1}
	}
	return Streak{Digest: k.Digest, Turns: k.Turns + 1}
}

// digest identifies a set of calls whatever their order, ids and spelling. All
// malformed calls of a tool are alike, since each is cut at a different place.
func digest(calls []model.Call) string {
	var each []string
	for _, c := range calls {
		if c.Flaw != "" {
			each = append(each, c.Name)
		} else {
			each = append(each, c.Name+" "+canonical(c.Args))
		}
	}
	slices.Sort(each)
	sum := sha256.Sum256([]byte(strings.Join(slices.Compact(each), "\n")))
	return hex.EncodeToString(sum[:12])
}

// canonical respells JSON with its keys in order.
func canonical(args json.RawMessage) string {
	var value any
	dec := json.NewDecoder(bytes.NewReader(args))
	dec.UseNumber()
	if dec.Decode(&value) == nil {
		if sorted, err := json.Marshal(value); err == nil {
			return string(sorted)
		}
	}
	return string(args)
}
