package model_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle/model"
)

func TestNewCall(t *testing.T) {
	for _, c := range []struct {
		args    string
		atLimit bool
		want    string
		flaw    model.Flaw
	}{
		{"", false, "{}", ""},
		{" null\r\n", false, "{}", ""},
		{"{ \"a\" : [1, 2] }\n", false, `{"a":[1,2]}`, ""},
		{`{"a":1}`, true, `{"a":1}`, ""},
		{"{\"a\":\"\xff\"}", false, "{\"a\":\"\uFFFD\"}", ""},
		{"", true, "{}", model.FlawCut},
		{`{"a":"b`, false, "{}", model.FlawCut},
		{`[1]`, false, "{}", model.FlawInvalid},
		{`"{}"`, false, "{}", model.FlawInvalid},
		{`{"a":1}{"a":2}`, false, "{}", model.FlawInvalid},
		{`{a:1}`, false, "{}", model.FlawInvalid},
	} {
		got := model.NewCall("id", "tool", c.args, c.atLimit)
		if string(got.Args) != c.want || got.Flaw != c.flaw {
			t.Errorf("NewCall(%q, %v) = %s with flaw %q, want %s with %q", c.args, c.atLimit, got.Args, got.Flaw, c.want, c.flaw)
		}
	}
}

func TestP6EveryCutIsSeenAndNoneIsRepaired(t *testing.T) {
	const whole = `{"path":"é.go","n":-1.5e3,"ok":true,"no":null,"edits":[{"old":"a\"\u00e9🙂"}]}`
	for n := 1; n < len(whole); n++ {
		if got := model.NewCall("id", "tool", whole[:n], false); got.Flaw != model.FlawCut || string(got.Args) != "{}" {
			t.Errorf("%q gave %s with flaw %q", whole[:n], got.Args, got.Flaw)
		}
	}
}

func TestAnyArgumentsCanBeStored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		args := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "args")), rapid.IntRange(1, 200).Draw(t, "times"))
		call := model.NewCall("id", "tool", args, rapid.Bool().Draw(t, "atLimit"))
		if !json.Valid(call.Args) || call.Args[0] != '{' || !utf8.Valid(call.Args) || !utf8.ValidString(call.Raw) || len(call.Raw) > 400 {
			t.Fatalf("got %+v", call)
		}
	})
}

func TestStoredFormOfAMessage(t *testing.T) {
	const stored = `{"role":"assistant","parts":[{"kind":"reasoning","text":"hm","opaque":{"signature":"s"}},` +
		`{"kind":"text","text":"a"},{"kind":"image","image":{"media_type":"image/png","data":"AQ=="}},{"kind":"text","text":"b"},` +
		`{"kind":"call","call":{"id":"1","name":"t","args":{},"flaw":"cut","raw":"{"}}],"origin":"o"}`
	var m model.Message
	if err := json.Unmarshal([]byte(stored), &m); err != nil {
		t.Fatal(err)
	}
	if again, _ := json.Marshal(m); string(again) != stored {
		t.Errorf("stored again as %s", again)
	}
	if want := []model.Call{model.NewCall("1", "t", "{", false)}; m.Text() != "ab" || !reflect.DeepEqual(m.Calls(), want) {
		t.Errorf("text %q, calls %+v", m.Text(), m.Calls())
	}
}

func TestRecallKeepsOneValuePerOwner(t *testing.T) {
	type owner struct{ model.Model }
	a, b, made := &owner{}, &owner{}, 0
	fresh := func() int { made++; return made }
	var memo model.Memo
	got := []int{
		model.Recall(&memo, a, fresh), model.Recall(&memo, b, fresh), model.Recall(&memo, a, fresh),
		model.Recall(nil, a, fresh), model.Recall(nil, a, fresh),
	}
	if want := []int{1, 2, 1, 3, 4}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUsageAndCost(t *testing.T) {
	u := model.Usage{Input: 1000, CacheRead: 20000, CacheWrite: 400, Output: 50}
	u = u.Plus(u)
	cost := model.Price{Input: 3, CacheRead: 0.3, CacheWrite: 3.75, Output: 15}.Cost(u)
	if u.Prompt() != 42800 || math.Abs(cost-0.0225) > 1e-12 {
		t.Errorf("prompt %d, cost %v", u.Prompt(), cost)
	}
}

func TestThinkingFromText(t *testing.T) {
	for text, want := range map[string]model.Thinking{"": "", "default": "", " High\r\n": model.ThinkingHigh, "off": model.ThinkingOff} {
		got := model.ThinkingLow
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
	if err := new(model.Thinking).UnmarshalText([]byte("hihg")); err == nil || !strings.Contains(err.Error(), "medium or high") {
		t.Errorf("a typo gave %v", err)
	}
}
