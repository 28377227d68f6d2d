// Package schema holds a run's answer to a JSON Schema.
package schema

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/schemaerr"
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
		err = cmp.Or(usable(parsed, s.resolved), knownTypes(gjson.Parse(s.text), false))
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

// knownTypes looks for a misspelt type, which the library would hold against every
// answer. With named, the keys of s are names and not keywords.
func knownTypes(s gjson.Result, named bool) (err error) {
	types := []string{"object", "array", "string", "integer", "number", "boolean", "null"}
	s.ForEach(func(key, value gjson.Result) bool {
		switch {
		case !value.IsObject() && !value.IsArray() && (named || key.Str != "type"):
		case named:
			err = knownTypes(value, false)
		case key.Str == "type":
			if i := slices.IndexFunc(value.Array(), func(t gjson.Result) bool { return !slices.Contains(types, t.Str) }); i >= 0 {
				err = fmt.Errorf("there is no type %s; use one of %s", value.Array()[i].Raw, strings.Join(types, ", "))
			}
		case !slices.Contains([]string{"const", "enum", "default", "examples"}, key.Str):
			err = knownTypes(value, slices.Contains([]string{"properties", "patternProperties", "$defs", "definitions", "dependentRequired"}, key.Str))
		}
		return err == nil
	})
	return err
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
		return "", schemaerr.Plain(err)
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
	var wrong error
	if turn.Answer, wrong = s.Check(turn.Answer); wrong == nil {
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
		return fmt.Errorf("the answer still breaks the output schema after %d repairs: %w", maxRepairs, wrong)
	}
	turn.State.Set(repairsKey, fmt.Sprint(turn.Run, " ", repairs+1))
	turn.Note(fmt.Sprintf("That answer does not match the schema: %v\nAnswer again, with only the JSON.", wrong))
	return nil
}
