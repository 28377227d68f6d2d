package tool_test

import (
	"context"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/tool"
)

type order struct {
	Item  string   `json:"item" jsonschema:"what to buy"`
	Count *int     `json:"count,omitempty"`
	Tags  []string `json:"tags,omitempty"`
}

func buy() tool.Tool {
	return tool.Func("buy", "", func(ctx context.Context, in order) (map[string]string, error) {
		return map[string]string{"item": in.Item, "key": tool.CallFrom(ctx).Key}, nil
	})
}

func TestFuncDescribesAndCallsItsFunction(t *testing.T) {
	const schema = `{"type":"object","properties":{"item":{"type":"string","description":"what to buy"},"count":{"type":"integer"},` +
		`"tags":{"type":"array","items":{"type":"string"}}},"required":["item"],"additionalProperties":false}`
	if got := string(buy().Schema); got != schema {
		t.Errorf("schema: %s", got)
	}
	result, err := buy().Run(t.Context(), tool.Call{Key: "k", Args: []byte(`{"item":"tea"}`)})
	if err != nil || result.Parts[0].Text != `{"item":"tea","key":"k"}` {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestValidatorNamesTheFault(t *testing.T) {
	v, err := tool.NewValidator(buy().Schema)
	if err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		`{"item":"tea","count":null}`: "",
		`{}`:                          "item",
		`{"item":null}`:               "item",
		`{"item":"tea","count":"2"}`:  "count",
		`{"item":"tea","tags":[1]}`:   "tags",
		`{"item":"tea","colour":1}`:   "colour",
	} {
		if err := v.Check([]byte(args)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a mention of %q", args, err, want)
		}
	}
}
