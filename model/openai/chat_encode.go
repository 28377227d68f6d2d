package openai

import (
	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

type chatEncoder struct{ list }

func newChatEncoder(c model.Config, req model.Request) (wire.Encoder, error) {
	tools, err := wire.Tools(req.Tools, func(t model.ToolSpec) wire.Object {
		return wire.Object{"type": "function", "function": wire.Object{"name": t.Name, "description": t.Description, "parameters": t.Schema}}
	})
	if err != nil {
		return nil, err
	}
	fields := wire.Object{"model": c.Model, "stream": true, "stream_options": wire.Object{"include_usage": true}, "tools": tools}
	if c.MaxOutput > 0 {
		fields["max_completion_tokens"] = c.MaxOutput
	}
	if c.Thinking != model.ThinkingDefault {
		fields["reasoning_effort"] = effort(c.Thinking)
	}
	if c.BaseURL == defaultURL { // other servers may refuse a field that they do not know
		setCacheKey(fields, req.CacheKey)
	}
	buf, err := wire.Open(fields, c.ExtraBody, "messages")
	if err != nil {
		return nil, err
	}
	if !wire.Blank(req.System) {
		buf.Raw(`{"role":"system","content":`).Quote(req.System).Raw("}")
	}
	return &chatEncoder{list{buf}}, nil
}

func (e *chatEncoder) User(parts []model.Part) {
	b := e.buf.Next().Raw(`{"role":"user","content":`)
	if !wire.HasImage(parts) { // not every server takes a list
		b.Quote(wire.JoinText(parts)).Raw("}")
		return
	}
	b.Raw("[")
	for _, p := range parts {
		if p.Kind == model.PartImage {
			b.Next().Raw(`{"type":"image_url","image_url":{"url":`).DataURL(p.Image).Raw("}}")
		} else {
			b.Next().Raw(`{"type":"text","text":`).Quote(p.Text).Raw("}")
		}
	}
	b.Raw("]}")
}

func (e *chatEncoder) Assistant(parts []model.Part, bound bool) {
	b := e.buf.Next().Raw(`{"role":"assistant"`)
	if text := wire.JoinText(parts); text != "" {
		b.Raw(`,"content":`).Quote(text)
	} else {
		b.Raw(`,"content":null`)
	}
	if p := parts[0]; p.Kind == model.PartReasoning {
		if field := gjson.GetBytes(p.Opaque, "field").Str; field != "" {
			b.Next().Quote(field).Raw(":").Quote(p.Text)
		}
		if details := gjson.GetBytes(p.Opaque, "details"); bound && details.IsArray() {
			b.Raw(`,"reasoning_details":`).Value([]byte(details.Raw))
		}
	}
	if calls := (model.Message{Parts: parts}).Calls(); len(calls) > 0 {
		b.Raw(`,"tool_calls":[`)
		for _, call := range calls {
			b.Next().Raw(`{"id":`).Quote(call.ID).Raw(`,"type":"function","function":{"name":`).Quote(call.Name).
				Raw(`,"arguments":`).Quote(arguments(&call)).Raw("}}")
		}
		b.Raw("]")
	}
	b.Raw("}")
}

// Results moves images to a user message after the last result, since a tool
// message holds only text.
func (e *chatEncoder) Results(results []wire.Result) {
	texts, images := wire.SplitImages(results, func(i int) string { return results[i].CallID })
	for i, r := range results {
		e.buf.Next().Raw(`{"role":"tool","tool_call_id":`).Quote(r.CallID).Raw(`,"content":`).Quote(texts[i]).Raw("}")
	}
	if len(images) > 0 {
		e.User(images)
	}
}
