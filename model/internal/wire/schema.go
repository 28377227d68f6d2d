package wire

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
)

// Tools lists the tools as shape writes them. It returns an untyped nil when
// there are none, because servers refuse an empty list.
func Tools(specs []model.ToolSpec, shape func(model.ToolSpec) Object) (any, error) {
	if len(specs) == 0 {
		return nil, nil
	}
	tools := make([]Object, len(specs))
	for i, t := range specs {
		if t.Name != safeName(t.Name) {
			return nil, fmt.Errorf("the tool name %q cannot be sent; use 1 to %d letters, digits, _ or -", t.Name, nameLimit)
		}
		if len(t.Schema) > 0 && !gjson.ValidBytes(t.Schema) {
			return nil, fmt.Errorf("the schema of tool %s is not valid JSON", t.Name)
		}
		t.Schema = objectSchema(gjson.ParseBytes(t.Schema))
		tools[i] = shape(t)
	}
	return tools, nil
}

// objectSchema gives a schema the root that providers insist on: a plain object
// with properties. Those of its alternatives are pooled, which only loosens it,
// and a call is still checked against the tool's own schema.
func objectSchema(root gjson.Result) json.RawMessage {
	out, properties := Buffer(`{"type":"object"`), Buffer("{")
	seen := map[string]bool{}
	pool := func(schema gjson.Result) {
		for name, property := range Members(schema.Get("properties")) {
			if !seen[name.Str] {
				seen[name.Str] = true
				properties.Next().Raw(name.Raw + ":" + property.Raw)
			}
		}
	}
	pool(root)
	for key, value := range Members(root) {
		switch key.Str {
		case "type", "properties":
		case "oneOf", "anyOf", "allOf":
			for _, alternative := range value.Array() {
				pool(alternative)
			}
		default:
			out.Next().Raw(key.Raw + ":" + value.Raw)
		}
	}
	return json.RawMessage(*out.Raw(`,"properties":` + string(properties) + "}}"))
}

// Members iterates over an object, and over nothing else.
func Members(v gjson.Result) func(func(key, value gjson.Result) bool) {
	if !v.IsObject() {
		v = gjson.Result{}
	}
	return v.ForEach
}
