// Package schema holds a run's answer to a JSON Schema.
package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/heddle-agent/heddle"
)

const (
	// maxRepairs is how often a model is asked to put its answer right.
	maxRepairs = 3
	// The keys of the feature's state: the schema that the strand was last given,
	// and the run and number of its repairs.
	toldKey, repairsKey = "told", "repairs"
)

// Schema is a JSON Schema that an answer can be checked against.
type Schema struct {
	text     string
	resolved *jsonschema.Resolved
}

// Parse compiles a schema. It follows no reference out of the text.
func Parse(text string) (*Schema, error) {
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(text))
	if err != nil {
		// Only Unmarshal says where the fault is.
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
			err = fmt.Errorf("line %d: %w", 1+strings.Count(text[:syntax.Offset], "\n"), syntax)
		}
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	s, parsed := &Schema{text: compact.String()}, new(jsonschema.Schema)
	if err = json.Unmarshal(compact.Bytes(), parsed); err == nil {
		s.resolved, err = parsed.Resolve(nil)
	}
	if err == nil {
		err = usable(parsed, s.resolved)
	}
	if err != nil {
		return nil, fmt.Errorf("it is not a usable JSON Schema: %w", err)
	}
	return s, nil
}

// usable refuses now what would otherwise fail, or pass, every answer.
func usable(s *jsonschema.Schema, resolved *jsonschema.Resolved) error {
	if err := resolved.Validate(nil); err != nil && strings.HasPrefix(err.Error(), "cannot validate version") {
		return err
	}
	known := *s
	known.Extra = nil
	if text, _ := json.Marshal(&known); len(s.Extra) > 0 && (string(text) == "true" || string(text) == "{}") {
		return errors.New(`it has no keyword such as "type" or "properties"; give a schema, and not an example`)
	}
	return nil
}

// Check returns the JSON that an answer holds, compacted, or says what is wrong with it.
func (s *Schema) Check(answer string) (string, error) {
	text := strings.TrimSpace(answer)
	// Models fence their JSON however they are asked, and that is not worth a request.
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		_, text, _ = strings.Cut(strings.TrimSuffix(fenced, "```"), "\n")
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return "", fmt.Errorf("it is not JSON alone: %w", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return "", fmt.Errorf("%.1000s", err)
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(text))
	return compact.String(), err
}

func (s *Schema) demand() string {
	return "When the task is done, your final answer must be one JSON value, with nothing around it, that matches this JSON Schema:\n" + s.text
}

// New returns the feature, for the main strand. current gives the schema in force, or nil for none.
func New(current func() *Schema) heddle.Feature {
	of := func(turn *heddle.Turn) *Schema {
		if turn.Strand != heddle.Main {
			return nil
		}
		return current()
	}
	return heddle.Feature{
		Name:     "schema",
		RunStart: func(_ context.Context, turn *heddle.Turn) error { return tell(of(turn), turn) },
		// An input that joins a run may have brought a schema that its start did not see.
		BeforeRequest: func(_ context.Context, turn *heddle.Turn) error {
			if s := of(turn); s != nil {
				return tell(s, turn)
			}
			return nil
		},
		Checkpoint: func(_ context.Context, turn *heddle.Turn) (string, error) {
			if s := of(turn); s != nil {
				return s.demand(), nil
			}
			return "", nil
		},
		RunEnd: func(_ context.Context, turn *heddle.Turn) error { return hold(of(turn), turn) },
	}
}

// tell gives the strand the schema, or its end, if it has not had that already.
func tell(s *Schema, turn *heddle.Turn) error {
	told, err := turn.State.Get(toldKey)
	switch {
	case err != nil:
	case s == nil && told != "":
		turn.State.Set(toldKey, "")
		turn.Note("Your answers no longer have to be JSON.")
	case s != nil && told != s.text:
		turn.State.Set(toldKey, s.text)
		turn.Note(s.demand())
	}
	return err
}

func hold(s *Schema, turn *heddle.Turn) error {
	if s == nil {
		return nil
	}
	// An answer that breaks the schema is never given out, however the run ends.
	var fault error
	if turn.Answer, fault = s.Check(turn.Answer); fault == nil {
		return nil
	}
	state, err := turn.State.Get(repairsKey)
	if err != nil {
		return err
	}
	repairs := 0
	if run, count, _ := strings.Cut(state, " "); run == string(turn.Run) {
		repairs, _ = strconv.Atoi(count)
	}
	if repairs >= maxRepairs {
		return fmt.Errorf("the answer still breaks the output schema after %d repairs: %w", maxRepairs, fault)
	}
	turn.State.Set(repairsKey, fmt.Sprint(turn.Run, " ", repairs+1))
	turn.Note(fmt.Sprintf("That answer does not match the schema: %v\nAnswer again, with only the JSON.", fault))
	return nil
}
