package wire_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
)

func thinkAndCall() say {
	return say{Reasoning: "a<b", Text: "Looking.", Calls: []modeltest.Call{{Name: "bash", Args: `{"c":"a && b"}`}}}
}

func TestP7ReasoningReturnsOnEveryLaterRequest(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		m, s := scripted(t, d, thinkAndCall(), thinkAndCall(), say{Text: "Done."}, say{})
		req := ask()
		step(t, m, &req)
		step(t, m, &req)
		step(t, m, &req)
		req.Messages = append(req.Messages, user("more"))
		req = restarted(t, req)
		step(t, newModel(d, at(s, d)), &req)
		turns := last(s).Turns
		equal(t, "reasoning", slices.Concat(turns[1].Reasoning, turns[3].Reasoning), []string{"a<b", "a<b"})
	})
}

func TestSignedReasoningReturnsOnlyWhereItIsBound(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		m, s := scripted(t, d, thinkAndCall(), thinkAndCall(), say{}, say{})
		req := ask()
		step(t, m, &req)
		req.System, req.Unbound, req.Memo = "Another prompt.", len(req.Messages), new(model.Memo)
		step(t, m, &req)
		step(t, m, &req)
		old := map[dialect][]string{modeltest.Chat: {"a<b"}}[d] // plain reasoning is bound to nothing
		equal(t, "reasoning from before the change", last(s).Turns[1].Reasoning, old)
		equal(t, "reasoning from after it", last(s).Turns[3].Reasoning, []string{"a<b"})

		otherModel, otherServer := at(s, d), modeltest.New(t, modeltest.Sequence(say{}))
		otherModel.Model = "other"
		step(t, newModel(d, otherModel), &req)
		step(t, newModel(d, at(otherServer, d)), &req)
		for _, r := range []*modeltest.Request{last(s), last(otherServer)} {
			equal(t, "reasoning sent elsewhere", slices.Concat(r.Turns[1].Reasoning, r.Turns[3].Reasoning), nil)
		}
	})
}

func TestH2H3RefusedReasoningIsNamedAndUnbindingRecovers(t *testing.T) {
	forge := strings.NewReplacer(`ture":"`, `ture":"x`, `content":"`, `content":"x`)
	for _, d := range []dialect{modeltest.Anthropic, modeltest.Responses, modeltest.Gemini} {
		for _, spoil := range []func(*model.Request){
			func(req *model.Request) { req.System = "Changed without saying so." },
			func(req *model.Request) { req.Tools = nil },
			func(req *model.Request) { req.Messages[0] = user("A summary.") },
			func(req *model.Request) {
				for i, p := range req.Messages[1].Parts {
					req.Messages[1].Parts[i].Opaque = []byte(forge.Replace(string(p.Opaque)))
				}
			},
		} {
			m, s := scripted(t, d, thinkAndCall(), thinkAndCall(), say{})
			req := ask()
			step(t, m, &req)
			spoil(&req)
			req.Memo = nil
			failure(t, m, req, model.BadReasoning)
			equal(t, "rejections", len(s.Rejections()), 1)
			req.Unbound = len(req.Messages)
			step(t, m, &req)
			step(t, m, &req)
			equal(t, "reasoning", slices.Concat(last(s).Turns[1].Reasoning, last(s).Turns[3].Reasoning), []string{"a<b"})
		}
	}
}

func TestH2AFallbacksRepliesLeaveTheHeadsValid(t *testing.T) {
	eachDialect(t, func(t *testing.T, head dialect) {
		eachDialect(t, func(t *testing.T, fallback dialect) {
			s := modeltest.New(t, func(*modeltest.Request) say { return thinkAndCall() })
			other, req := at(s, fallback), ask()
			other.Model = "other"
			chain := []model.Model{newModel(head, at(s, head)), newModel(fallback, other)}
			for i := range 6 {
				step(t, chain[i%2], &req)
				own := 0
				for _, turn := range last(s).Turns {
					own += strings.Count(strings.Join(turn.Reasoning, ""), "a<b")
				}
				equal(t, "reasoning sent back", own, i/2)
				equal(t, "a prefix", i < 2 || last(s).Extends(s.Requests()[i-2]), true)
			}
		})
	})
}

func TestH5NothingBlankIsSent(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		call := []modeltest.Call{{Name: "bash"}}
		for _, blank := range []say{{}, {Text: "\n\n"}, {Reasoning: "hm"}, {Reasoning: "hm", Text: " "}, {Text: "\t", Calls: call}, {Reasoning: "hm", Text: "\n", Calls: call}} {
			for _, output := range [][]model.Part{nil, {model.Text("")}, {model.Text(" \r\n")}} {
				m, s := scripted(t, d, blank, say{Text: "ok"}, say{})
				req := ask()
				req.System = " "
				step(t, m, &req, output...)
				step(t, m, &req)
				if blank.Calls != nil {
					equal(t, "result", last(s).Results()[0].Text, "(no output)")
				}
				req.Messages = append(req.Messages, user(""))
				step(t, m, &req)
				equal(t, "prompt", last(s).Prompt(), "(empty message)")
			}
		}
	})
}

func TestH6RequestsAreValidUTF8(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		m, s := scripted(t, d, say{Calls: []modeltest.Call{{Name: "bash", Args: `{"half":"\ud83d"}`}}}, say{})
		req := ask()
		req.System, req.Tools[0].Description, req.Messages[0] = "caf\xe9", "\xc0\x80", user("\xed\xa0\xbd")
		step(t, m, &req, model.Text("\xff\xfe\x00 🙂"[:6]))
		step(t, m, &req)
		equal(t, "result", last(s).Results()[0].Text, "\uFFFD\uFFFD\x00 \uFFFD\uFFFD")
		equal(t, "arguments", last(s).Turns[1].Calls[0].Args, "{\"half\":\"\uFFFD\"}")
	})
}

func TestH4CallIDsAreMendedAndStayPaired(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		req := ask()
		req.Messages = append(req.Messages, model.Message{Role: model.Assistant})
		for i, id := range []string{"call00001", "ns.bash:0", strings.Repeat("x", 83), "call_0", "call_0", ""} {
			name := string(rune('a' + i))
			req.Messages[1].Parts = append(req.Messages[1].Parts, model.Part{Kind: model.PartCall, Call: &model.Call{ID: id, Name: name, Args: []byte("{}")}})
			req.Messages = append(req.Messages, model.Message{Role: model.Tool, CallID: id, Parts: []model.Part{model.Text(name)}})
		}
		m, s := scripted(t, d, say{})
		step(t, m, &req)
		calls, results := last(s).Turns[1].Calls, last(s).Results()
		if d != modeltest.Gemini { // which pairs the calls of others by their order
			equal(t, "a good id", calls[3].ID, "call_0")
		}
		for i, call := range calls {
			equal(t, "pair", results[i].CallID+results[i].Text, call.ID+call.Name)
		}
	})
}

func TestImagesInResultsArrive(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		m, s := scripted(t, d, say{Calls: []modeltest.Call{{Name: "a"}, {Name: "b"}}}, say{})
		req, images := ask(), 0
		step(t, m, &req, picture())
		step(t, m, &req)
		for _, turn := range last(s).Turns {
			images += turn.Images
		}
		equal(t, "images", images, 2)
	})
}

func TestSchemasGetARootThatProvidersAccept(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		for schema, want := range map[string]string{
			``:                           `{"type":"object","properties":{}}`,
			`true`:                       `{"type":"object","properties":{}}`,
			`{"type":["object","null"]}`: `{"type":"object","properties":{}}`,
			`{"properties":{"z":{},"a":{}},"required":["z"]}`:                   `{"type":"object","required":["z"],"properties":{"z":{},"a":{}}}`,
			`{"anyOf":[{"properties":{"a":{}}},{"properties":{"a":1,"b":{}}}]}`: `{"type":"object","properties":{"a":{},"b":{}}}`,
		} {
			m, s := scripted(t, d, say{})
			req := ask()
			req.Tools[0].Schema = []byte(schema)
			step(t, m, &req)
			equal(t, schema, string(last(s).Tools[0].Schema), want)
		}
	})
}

func TestABrokenRequestIsNotSent(t *testing.T) {
	call := model.Message{Role: model.Assistant, Parts: []model.Part{{Kind: model.PartCall, Call: &model.Call{Name: "a"}}}}
	m, s := scripted(t, modeltest.Chat)
	for _, req := range []model.Request{
		{},
		{Messages: []model.Message{call}},
		{Messages: []model.Message{user("a"), call}},
		{Messages: []model.Message{user("a"), call, user("b")}},
		{Messages: []model.Message{user("a"), {Role: model.Tool}}},
		{Messages: []model.Message{user("a")}, Tools: []model.ToolSpec{{Name: "docs.find"}}},
		{Messages: []model.Message{user("a")}, Tools: []model.ToolSpec{{Name: "a", Schema: []byte("{")}}},
	} {
		failure(t, m, req, model.Rejected)
	}
	equal(t, "requests", len(s.Requests()), 0)
}

func texts() *rapid.Generator[string] {
	return rapid.OneOf(rapid.SampledFrom([]string{"", " ", "\n\n", "\xff\xfe", "a\xf0\x9f", "<&>\u2028", `"}]}`}), rapid.String())
}

func contents() *rapid.Generator[[]model.Part] {
	return rapid.SliceOfN(rapid.OneOf(
		rapid.Map(texts(), model.Text),
		rapid.SampledFrom([]model.Part{picture(), {Kind: model.PartImage}, {Kind: model.PartImage, Image: &model.Image{MediaType: "image/gif", Data: []byte{1}}}, {Kind: model.PartImage, Image: &model.Image{MediaType: "image/bmp", Data: []byte{1}}}}),
	), 0, 3)
}

func replies() *rapid.Generator[say] {
	calls := rapid.Custom(func(t *rapid.T) modeltest.Call {
		return modeltest.Call{
			ID:   rapid.SampledFrom([]string{"", "call_0", "call00001", "ns.bash:0", strings.Repeat("x", 83)}).Draw(t, "id"),
			Name: rapid.SampledFrom([]string{"bash", "made.up é", "7up", strings.Repeat("n", 70)}).Draw(t, "name"),
			Args: rapid.SampledFrom([]string{"", `{ "a": "<\u2028\ud83d\/" }`, `{"a":1,"a":1e999}`, `{"cut":"sho`, `[1]`}).Draw(t, "args"),
		}
	})
	return rapid.Custom(func(t *rapid.T) say {
		return say{
			Text: texts().Draw(t, "text"), Reasoning: texts().Draw(t, "reasoning"), Calls: rapid.SliceOfN(calls, 0, 3).Draw(t, "calls"),
			Stop: rapid.SampledFrom([]model.Stop{model.StopEnd, model.StopLength, model.StopPause}).Draw(t, "stop"),
		}
	})
}

// A conversation moves at random among models of every dialect. Every request must be
// accepted, extend the last to its model, and be the same after a restart.
func TestAnyHistoryEncodes(t *testing.T) {
	outer := t
	rapid.Check(t, func(t *rapid.T) {
		next := make(chan say, 1)
		s := modeltest.New(outer, func(*modeltest.Request) say { return <-next })
		var models []model.Model
		for _, d := range modeltest.Dialects() {
			odd := at(s, d)
			odd.Model, odd.TextOnly = "odd", rapid.Bool().Draw(t, "text only")
			odd.Compat = model.Compat{ReasoningContent: true, ShortCallIDs: true, ThoughtSignatures: true}
			models = append(models, newModel(d, at(s, d)), newModel(d, odd))
		}
		// Keeping to a few makes it likely that the conversation returns to each.
		few := rapid.SliceOfN(rapid.IntRange(0, len(models)-1), 2, 4).Draw(t, "models")
		req, previous := ask(), map[int]*modeltest.Request{}
		req.System = texts().Draw(t, "system")
		req.Messages[0].Parts = contents().Draw(t, "prompt")
		for range rapid.IntRange(1, 8).Draw(t, "steps") {
			d, reply := rapid.SampledFrom(few).Draw(t, "model"), replies().Draw(t, "reply")
			send := func(req *model.Request, result ...model.Part) *modeltest.Request {
				next <- reply
				step(t, models[d], req, result...)
				return last(s)
			}
			again := restarted(t, req)
			cold, warm := send(&again), send(&req, contents().Draw(t, "result")...)
			if !bytes.Equal(cold.Body, warm.Body) {
				t.Fatalf("a restart changed the request:\n%s\n%s", warm.Body, cold.Body)
			}
			if p := previous[d]; p != nil && !warm.Extends(p) {
				t.Fatalf("not a prefix:\n%s\n%s", p.Body, warm.Body)
			}
			previous[d] = warm
			if m := &req.Messages[len(req.Messages)-1]; m.Role == model.Tool {
				m.IsError = rapid.Bool().Draw(t, "failed")
			}
			for _, parts := range rapid.SliceOfN(contents(), 0, 2).Draw(t, "prompts") {
				req.Messages = append(req.Messages, model.Message{Role: model.User, Parts: parts})
			}
			if rapid.IntRange(0, 9).Draw(t, "pin") == 9 {
				req.System, req.Unbound, req.Memo = req.System+"!", len(req.Messages), new(model.Memo)
				clear(previous)
			}
		}
	})
}

func TestANudgeThatWasNeverAnsweredIsForgotten(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		m, s := scripted(t, d, say{Text: "So"}, say{Status: 500}, say{})
		req := ask()
		step(t, m, &req)
		failure(t, m, req, model.Transient)
		equal(t, "prompt", last(s).Prompt(), "Continue.")
		req.Messages = append(req.Messages, user("stop"))
		step(t, m, &req)
		equal(t, "prompt", last(s).Prompt(), "stop")
	})
}
