package generate

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model/internal/wire"
)

// inlineLimit is the size past which references are no longer followed, since
// a small schema can unfold without bound.
const inlineLimit = 64 << 10

// inline replaces a schema's references with what they name, and gives every
// array its items. A reference that is recursive or leads nowhere allows any
// value, which only loosens: a call is still checked against the tool's own schema.
func inline(schema json.RawMessage) json.RawMessage {
	if !gjson.ValidBytes(schema) {
		return schema
	}
	in := inliner{root: gjson.ParseBytes(schema)}
	in.schema(in.root, []string{"#"})
	return json.RawMessage(in.out)
}

type inliner struct {
	root gjson.Result
	out  wire.Buffer
}

// schema writes a schema or a list of them. within holds the references being followed.
func (in *inliner) schema(s gjson.Result, within []string) {
	switch {
	case s.IsArray():
		in.out.Raw("[")
		for _, each := range s.Array() {
			in.out.Next()
			in.schema(each, within)
		}
		in.out.Raw("]")
	case s.IsObject():
		in.out.Raw("{")
		written := map[string]gjson.Result{}
		in.keywords(s, within, written)
		if !written["items"].Exists() && strings.Contains(written["type"].Raw, `"array"`) {
			in.out.Next().Raw(`"items":{}`)
		}
		in.out.Raw("}")
	default:
		in.out.Raw(s.Raw)
	}
}

// keywords writes those of s, and then those of the schema that it refers to.
func (in *inliner) keywords(s gjson.Result, within []string, written map[string]gjson.Result) {
	var ref string
	for key, value := range s.ForEach {
		if written[key.Str].Exists() {
			continue
		}
		switch key.Str {
		case "$ref":
			ref = value.Str
			continue
		case "$schema", "$id", "$defs", "definitions":
		case "properties", "patternProperties", "dependentSchemas":
			in.out.Next().Raw(key.Raw + ":{")
			for name, each := range wire.Members(value) {
				in.out.Next().Raw(name.Raw + ":")
				in.schema(each, within)
			}
			in.out.Raw("}")
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
			"propertyNames", "anyOf", "oneOf", "allOf", "not", "if", "then", "else":
			in.out.Next().Raw(key.Raw + ":")
			in.schema(value, within)
		default:
			in.out.Next().Raw(key.Raw + ":" + value.Raw)
		}
		written[key.Str] = value
	}
	if ref != "" && !slices.Contains(within, ref) && len(in.out) < inlineLimit {
		if target := in.resolve(ref); target.IsObject() {
			in.keywords(target, append(within, ref), written)
		}
	}
}

// resolve follows a JSON pointer within the schema.
func (in *inliner) resolve(ref string) gjson.Result {
	pointer, local := strings.CutPrefix(ref, "#/")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil {
		return gjson.Result{}
	}
	target := in.root
	for name := range strings.SplitSeq(pointer, "/") {
		target = target.Get(gjson.Escape(strings.ReplaceAll(strings.ReplaceAll(name, "~1", "/"), "~0", "~")))
	}
	return target
}
