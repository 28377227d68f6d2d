package modeltest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
)

func checkResponses(c *checker) {
	c.require(c.root.Get("store").Type == gjson.False, "this server is stateless: store must be false")
	c.require(len(c.root.Get("prompt_cache_key").Str) <= 64, "prompt_cache_key is too long")
	for _, t := range append(c.root.Get("tools").Array(), c.root.Get(`input.#(type=="additional_tools").tools`).Array()...) {
		c.require(t.Get("type").Str == "function", "a tool's type must be function")
		c.tool(t, t.Get("parameters"))
		if t.Get("strict").Type != gjson.False {
			c.strictSchema(t.Get("parameters"))
		}
	}
	c.extend("tools", c.root.Get("tools").Raw)
	c.System = c.root.Get("instructions").Str
	c.extend("system", c.System)

	items := c.root.Get("input").Array()
	present := map[string]bool{}
	for i, item := range items {
		id := item.Get("id").Str
		c.require(id == "" || !present[id], "duplicate item with id '%s'", id)
		present[id] = true
		if needs, ok := c.issued.reasoning[id]; ok {
			c.require(present[needs], "Item '%s' was provided without its required 'reasoning' item: '%s'", id, needs)
		}
		switch kind := itemKind(item); kind {
		case "user":
			c.user(c.content(item.Get("content"), "input_text", "input_image"))
		case "assistant":
			c.reply().Text += c.content(item.Get("content"), "output_text", "").Text
		case "function_call":
			args := item.Get("arguments").Str
			c.require(utf8.RuneCountInString(args) <= 1<<20, "input[%d].arguments is too long", i)
			c.call(Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Args: args}, 64)
		case "function_call_output":
			c.result(item.Get("call_id").Str, c.content(item.Get("output"), "input_text", "input_image"))
		case "developer":
			c.require(item.Get("type").Str == "additional_tools", "input[%d]: this server takes instructions, not developer messages", i)
		case "reasoning":
			c.responsesReasoning(item, items[i+1:])
		default:
			c.require(false, "input[%d]: unknown item %q", i, kind)
		}
		c.extend("item", item.Raw)
	}
}

// itemKind is a message's role, or any other item's type.
func itemKind(item gjson.Result) string { return cmp.Or(item.Get("role").Str, item.Get("type").Str) }

func (c *checker) responsesReasoning(item gjson.Result, rest []gjson.Result) {
	id, encrypted := item.Get("id").Str, item.Get("encrypted_content").Str
	c.require(item.Get("summary").IsArray(), "a reasoning item's summary is required")
	c.require(encrypted != "", "Item with id '%s' not found. Items are not persisted when store is false", id)
	var next gjson.Result
	if len(rest) > 0 {
		next = rest[0]
	}
	kind := itemKind(next)
	followed := kind == "assistant" || kind == "function_call" || kind == "reasoning"
	turn := c.reply()
	if !c.issued.inRaw(encrypted) {
		seal, follower, _ := strings.Cut(encrypted, ".")
		if seal != digest(c.Model, c.before, id) {
			c.refuse(Reply{Status: http.StatusBadRequest, Text: "The encrypted content could not be verified", Code: "invalid_encrypted_content"})
		}
		followed = followed && follower != "" && cmp.Or(next.Get("id").Str, follower) == follower
	}
	c.require(followed, "Item '%s' of type 'reasoning' was provided without its required following item", id)
	turn.Reasoning = append(turn.Reasoning, item.Get("summary.0.text").Str)
}

func renderResponses(a answer) []string {
	// Each item is rendered in its done form, beside what it opens with and what streams.
	type item struct {
		done, opening  object
		event, content string
	}
	var items []item
	id := func(prefix string) string { return fmt.Sprintf("%s_%d_%d", prefix, a.request.Index, len(items)) }
	if a.Reasoning != "" {
		items = append(items, item{
			object{"type": "reasoning", "id": id("rs"), "summary": []object{{"type": "summary_text", "text": a.Reasoning}}},
			object{"summary": []object{}, "encrypted_content": "unfinished"}, "reasoning_summary_text", a.Reasoning,
		})
	}
	if a.Text != "" {
		phase := "final_answer"
		if len(a.Calls) > 0 {
			phase = "commentary"
		}
		items = append(items, item{
			object{
				"type": "message", "id": id("msg"), "role": "assistant", "status": "completed", "phase": phase,
				"content": []object{{"type": "output_text", "text": a.Text, "annotations": []object{}}},
			},
			object{"content": []object{}, "status": "in_progress"}, "output_text", a.Text,
		})
	}
	for _, call := range a.Calls {
		items = append(items, item{
			object{"type": "function_call", "id": id("fc"), "call_id": call.ID, "name": call.Name, "arguments": call.Args, "status": "completed"},
			object{"arguments": "", "status": "in_progress"}, "function_call_arguments", call.Args,
		})
	}
	if a.Reasoning != "" && gjson.GetBytes(a.request.Body, `include.#(=="reasoning.encrypted_content")`).Exists() {
		reasoning, follower := fmt.Sprint(items[0].done["id"]), ""
		if len(items) > 1 {
			follower = fmt.Sprint(items[1].done["id"])
			a.issued.reasoning[follower] = reasoning
		}
		items[0].done["encrypted_content"] = digest(a.request.Model, a.request.sofar(), reasoning) + "." + follower
	}

	var s stream
	response := object{"id": id("resp"), "object": "response", "model": a.request.Model, "status": "in_progress", "error": nil}
	s.named("response.created", object{"response": response})
	output := []object{}
	for i, it := range items {
		added := maps.Clone(it.done)
		maps.Copy(added, it.opening)
		s.named("response.output_item.added", object{"output_index": i, "item": added})
		for _, piece := range pieces(it.content) {
			s.named("response."+it.event+".delta", object{"output_index": i, "item_id": it.done["id"], "delta": piece})
		}
		s.named("response.output_item.done", object{"output_index": i, "item": it.done})
		output = append(output, it.done)
	}
	status := "completed"
	if reason := map[model.Stop]string{model.StopLength: "max_output_tokens", model.StopRefusal: "content_filter"}[a.Stop]; reason != "" {
		status, response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	response["status"], response["output"], response["usage"] = status, output, openAIUsage(a.Usage, "input", "output")
	s.named("response."+status, object{"response": response})
	return s
}
