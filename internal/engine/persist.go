package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/planner"
	"github.com/heddle-agent/heddle/internal/store"
	"github.com/heddle-agent/heddle/tool"
)

// The engine's own registers all start with "strand/NAME/". The state is
// rewritten at every step; the others are written once, and may be large.
const (
	strandPrefix = "strand/"
	stateKey     = "state"
	configKey    = "config"
	queueKey     = "queue"  // queue/NUMBER: an input that waits
	parkedKey    = "parked" // parked/INDEX: a result that waits for those before it
)

func strandKey(name, part string) string { return strandPrefix + name + "/" + part }

func numberedKey(name, part string, n int) string {
	return fmt.Sprintf("%s/%012d", strandKey(name, part), n)
}

// parked is a result that is not yet in the tree.
type parked struct {
	Index  int         `json:"index"`
	Result tool.Result `json:"result"`
}

// attachments maps the keys of a state's write-once registers to their values.
func attachments(s planner.Strand) map[string]any {
	values := map[string]any{}
	for _, q := range s.Queue {
		values[numberedKey(s.Name, queueKey, q.Number)] = q
	}
	if s.Run != nil {
		for i, c := range s.Run.Batch.Calls {
			if c.Result != nil {
				values[numberedKey(s.Name, parkedKey, i)] = parked{i, *c.Result}
			}
		}
	}
	return values
}

// save adds to registers the writes that turn the strand's state into the change's.
func (c *change) save(registers map[string]json.RawMessage) (err error) {
	before, after, old := c.strand.state, c.state, c.strand.encoded
	if old == nil {
		if old, err = store.Encode(before); err != nil {
			return err
		}
	}
	if c.encoded, err = store.Encode(after); err != nil {
		return err
	}
	if string(c.encoded) != string(old) {
		registers[strandKey(after.Name, stateKey)] = c.encoded
	}
	had, has := attachments(before), attachments(after)
	for key := range had {
		if has[key] == nil {
			registers[key] = nil
		}
	}
	for key, value := range has {
		if had[key] == nil || slices.Contains(c.edited, key) {
			if registers[key], err = store.Encode(value); err != nil {
				return err
			}
		}
	}
	return nil
}

// loadStrands reads every strand. Main exists before anything is written to it.
func loadStrands(r *store.Reader) (strands, error) {
	registers, err := r.Registers(strandPrefix)
	if err != nil {
		return nil, err
	}
	strands := strands{Main: {state: planner.Strand{Name: Main}}}
	results := map[string][]parked{}
	for _, reg := range registers {
		name, part, _ := strings.Cut(strings.TrimPrefix(reg.Key, strandPrefix), "/")
		if strands[name] == nil {
			strands[name] = &strand{state: planner.Strand{Name: name}}
		}
		s := strands[name]
		switch part, _, _ = strings.Cut(part, "/"); part {
		case stateKey:
			err = json.Unmarshal(reg.Value, &s.state)
		case configKey:
			err = json.Unmarshal(reg.Value, &s.config)
		case queueKey:
			s.state.Queue, err = appendDecoded(s.state.Queue, reg.Value)
		case parkedKey:
			results[name], err = appendDecoded(results[name], reg.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("the session is damaged at register %s: %w", reg.Key, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(strands)) {
		s := strands[name]
		strands.adopt(s)
		if run := s.state.Run; run != nil && run.Phase == planner.Calling {
			if err := loadBatch(r, &run.Batch, results[name]); err != nil {
				return nil, err
			}
		}
		if err := loadQuestions(r, s.state); err != nil {
			return nil, err
		}
	}
	return strands, nil
}

func appendDecoded[T any](list []T, text json.RawMessage) ([]T, error) {
	var v T
	err := json.Unmarshal(text, &v)
	return append(list, v), err
}

// loadBatch gives a batch back its calls and its parked results.
func loadBatch(r *store.Reader, b *planner.Batch, results []parked) error {
	reply, err := r.Entry(b.Reply)
	if err != nil {
		return err
	}
	if reply.Message == nil || len(reply.Message.Calls()) != len(b.Calls) {
		return fmt.Errorf("the session is damaged: entry %d does not hold the calls that are pending", b.Reply)
	}
	for i, call := range reply.Message.Calls() {
		b.Calls[i].Call = call
	}
	for _, p := range results {
		if p.Index < 0 || p.Index >= len(b.Calls) {
			return fmt.Errorf("the session is damaged: entry %d has no call %d", b.Reply, p.Index)
		}
		b.Calls[p.Index].Result = &p.Result
	}
	return nil
}

// loadQuestions gives a strand's questions back their text and their answers.
func loadQuestions(r *store.Reader, s planner.Strand) error {
	for _, a := range s.Questions() {
		asked, err := r.Entry(a.ID)
		if err == nil && a.Answered != 0 {
			a.Answer, err = r.Answer(a.ID)
		}
		if err != nil {
			return err
		} else if a.Question = asked.Question; a.Question == nil {
			return fmt.Errorf("the session is damaged: entry %d does not hold the question that is pending", a.ID)
		}
	}
	return nil
}
