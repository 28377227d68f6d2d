package tool

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/heddle-agent/heddle/internal/schemaerr"
)

// Validator checks arguments against a schema.
type Validator struct {
	schema *jsonschema.Resolved
}

// NewValidator compiles a JSON Schema.
func NewValidator(schema json.RawMessage) (*Validator, error) {
	var s jsonschema.Schema
	if err := json.Unmarshal(schema, &s); err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %w", err)
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	return &Validator{resolved}, nil
}

// Check says how args breaks the schema. An optional field that is null counts
// as absent, since that is what models mean by it.
func (v *Validator) Check(args json.RawMessage) error {
	var value any
	if err := json.Unmarshal(args, &value); err != nil {
		return err
	}
	forgetNulls(value, v.schema.Schema())
	if err := v.schema.Validate(value); err != nil {
		return schemaerr.Plain(err)
	}
	return nil
}

func forgetNulls(value any, s *jsonschema.Schema) {
	if s == nil {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(name string, field any) bool {
			return field == nil && !slices.Contains(s.Required, name)
		})
		for name, field := range value {
			forgetNulls(field, s.Properties[name])
		}
	case []any:
		for _, item := range value {
			forgetNulls(item, s.Items)
		}
	}
}
