package planner

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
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

// Streak counts consecutive turns that made the same calls and saw them all fail in
// the same way. A turn in which anything worked is progress, and ends it.
type Streak struct {
	Calls    string `json:"calls"`
	Failures string `json:"failures"`
	Turns    int    `json:"turns"`
}

func (k Streak) stuck(calls []model.Call) bool {
	return k.Turns >= refuseAfter && k.Calls == digest(calls)
}

func (k Streak) after(b Batch) Streak {
	if b.Worked {
		return Streak{}
	}
	calls := make([]model.Call, len(b.Calls))
	for i, c := range b.Calls {
		calls[i] = c.Call
	}
	if next := (Streak{digest(calls), b.Failures, 1}); !k.stuck(calls) && (next.Calls != k.Calls || next.Failures != k.Failures) {
		return next
	}
	k.Turns++
	return k
}

// incidental is what differs between two runs of a command that fails the same way: times and addresses.
var incidental = regexp.MustCompile(`\d[\d.]* ?(?:[nµum]?s|seconds?)\b|\d\d:\d\d:\d\d[\d.]*|0x[0-9a-f]+`)

// withFailure adds one more result to a digest of a batch's failures.
func withFailure(failures string, result model.Message) string {
	return hash(failures + incidental.ReplaceAllString(result.Text(), ""))
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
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
	return hash(strings.Join(slices.Compact(each), "\n"))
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
