package modeltest

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
)

func checkChat(c *checker) {
	c.require(!c.root.Get("max_tokens").Exists(), "max_tokens is not supported; use max_completion_tokens")
	c.maxOutput = int(c.root.Get("max_completion_tokens").Int())
	for _, t := range c.root.Get("tools").Array() {
		c.require(t.Get("type").Str == "function", "a tool's type must be function")
		c.tool(t.Get("function"), t.Get("function.parameters"))
		if t.Get("function.strict").Bool() {
			c.strictSchema(t.Get("function.parameters"))
		}
	}
	c.extend("tools", c.root.Get("tools").Raw)
	for i, m := range c.root.Get("messages").Array() {
		switch role, content := m.Get("role").Str, m.Get("content"); role {
		case "system":
			c.require(i == 0, "the system message must come first, and only once")
			c.System = c.content(content, "text", "").Text
		case "user":
			c.user(c.content(content, "text", "image_url"))
		case "tool":
			c.result(m.Get("tool_call_id").Str, c.content(content, "text", ""))
		case "assistant":
			c.chatAssistant(m)
		default:
			c.require(false, "messages.%d: unknown role %q", i, role)
		}
		c.extend("message", m.Raw)
	}
}

func (c *checker) chatAssistant(m gjson.Result) {
	c.settled()
	turn, calls, reasoning := c.reply(), m.Get("tool_calls"), m.Get("reasoning_content")
	c.require(!calls.Exists() || len(calls.Array()) > 0, "tool_calls must not be empty")
	if content := m.Get("content"); content.String() != "" || !calls.Exists() {
		turn.Text += c.content(content, "text", "").Text
	}
	if reasoning.Exists() {
		turn.Reasoning = append(turn.Reasoning, reasoning.Str)
	}
	for _, call := range calls.Array() {
		id := call.Get("id").Str
		c.require(call.Get("type").Str == "function", "a call's type must be function")
		c.call(Call{ID: id, Name: call.Get("function.name").Str, Args: call.Get("function.arguments").Str}, 40)
		if want := cmp.Or(c.issued.reasoning[digest(c.Model, id)], c.issued.reasoning[digest(c.Model, id, c.sofar())]); want != "" {
			c.require(reasoning.Str == want, "the reasoning_content in thinking mode must be passed back")
		}
	}
}

func renderChat(a answer) []string {
	var s stream
	chunk := func(o object) {
		o["id"], o["object"], o["model"] = fmt.Sprint("chatcmpl-", a.request.Index), "chat.completion.chunk", a.request.Model
		s = append(s, "data: "+encode(o)+"\n\n")
	}
	delta := func(d object) { chunk(object{"choices": []object{{"index": 0, "delta": d, "finish_reason": nil}}}) }
	delta(object{"role": "assistant", "content": ""})
	for _, piece := range pieces(a.Reasoning) {
		delta(object{"reasoning_content": piece})
	}
	for _, piece := range pieces(a.Text) {
		delta(object{"content": piece})
	}
	finish := "stop"
	for i, call := range a.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}}})
		for _, piece := range pieces(call.Args) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
		key := digest(a.request.Model, call.ID)
		if call.ID != callID(a.request, i) { // a script's own ids may repeat, so their place counts too
			key = digest(a.request.Model, call.ID, a.request.sofar())
		}
		a.issued.reasoning[key] = a.Reasoning
		finish = "tool_calls"
	}
	finish = cmp.Or(map[model.Stop]string{model.StopLength: "length", model.StopRefusal: "content_filter"}[a.Stop], finish)
	chunk(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": finish}}})
	if gjson.GetBytes(a.request.Body, "stream_options.include_usage").Bool() {
		chunk(object{"choices": []object{}, "usage": openAIUsage(a.Usage, "prompt", "completion")})
	}
	return append(s, "data: [DONE]\n\n")
}
