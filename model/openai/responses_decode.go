package openai

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

type responsesDecoder struct {
	emit func(model.Delta)
	// items is keyed by output index, because gateways change ids mid-stream.
	items map[int64]*item
	stop  model.Stop
	usage *model.Usage
}

// item is one output item. Its done form is the truth, and its deltas stand in
// where that never came.
type item struct {
	form   gjson.Result
	done   bool
	deltas strings.Builder
}

func newResponsesDecoder(emit func(model.Delta)) wire.Decoder {
	return &responsesDecoder{emit: emit, items: map[int64]*item{}, stop: model.StopEnd}
}

func (d *responsesDecoder) Event(event gjson.Result) (bool, error) {
	var kind, delta string
	var index int64
	for key, value := range event.ForEach { // one pass, as nearly every event is a delta
		switch key.Str {
		case "type":
			kind = value.Str
		case "delta":
			delta = value.Str
		case "output_index":
			index = value.Int()
		case "error":
			if value.Type != gjson.Null {
				return false, wire.Failure(event)
			}
		}
	}
	switch kind {
	case "response.output_text.delta", "response.refusal.delta":
		d.item(index).deltas.WriteString(delta)
		d.emit(model.Delta{Kind: model.PartText, Text: delta})
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.item(index).deltas.WriteString(delta)
		d.emit(model.Delta{Kind: model.PartReasoning, Text: delta})
	case "response.reasoning_summary_part.added":
		if event.Get("summary_index").Int() > 0 {
			d.emit(model.Delta{Kind: model.PartReasoning, Text: "\n\n"})
		}
	case "response.function_call_arguments.delta":
		d.item(index).deltas.WriteString(delta)
	case "response.output_item.added", "response.output_item.done":
		it := d.item(index)
		it.form, it.done = event.Get("item"), kind == "response.output_item.done"
	case "response.completed", "response.incomplete", "response.failed":
		return true, d.end(event.Get("response"), strings.TrimPrefix(kind, "response."))
	case "error":
		return false, wire.Failure(event)
	}
	return false, nil
}

func (d *responsesDecoder) item(index int64) *item {
	it := d.items[index]
	if it == nil {
		it = new(item)
		d.items[index] = it
	}
	return it
}

func (d *responsesDecoder) end(response gjson.Result, ending string) error {
	d.usage = readUsage(response.Get("usage"), "input", "output")
	switch status := response.Get("status").Str; {
	case ending == "failed" || status == "failed" || status == "cancelled":
		return wire.Failure(response.Get("error"))
	case response.Get("incomplete_details.reason").Str == "content_filter":
		d.stop = model.StopRefusal
	case ending == "incomplete" || status == "incomplete":
		d.stop = model.StopLength
	}
	for i, form := range response.Get("output").Array() {
		if it := d.item(int64(i)); !it.done {
			it.form, it.done = form, true
		}
	}
	return nil
}

func (d *responsesDecoder) Whole(bool) bool { return false }

func (d *responsesDecoder) Usage() *model.Usage { return d.usage }

func (d *responsesDecoder) Reply() ([]model.Part, model.Stop) {
	order := slices.Sorted(maps.Keys(d.items))
	parts := make([]model.Part, len(order))
	// Reasoning can go back only with the item that followed it, so work from the end.
	followed := false
	for i, index := range slices.Backward(order) {
		parts[i], followed = d.part(d.items[index], i == len(order)-1, followed)
	}
	// An item keeps its id only while all the reasoning before it can go back.
	linked, broken := false, false
	for i, index := range order {
		if parts[i].Kind == model.PartReasoning {
			broken = broken || parts[i].Opaque == nil
			if linked = !broken; broken {
				parts[i].Opaque = nil
			}
			continue
		}
		kept, form := wire.Object{}, d.items[index].form
		if id := form.Get("id").Str; linked && id != "" {
			kept["id"] = id
		}
		if phase := form.Get("phase").Str; phase != "" {
			kept["phase"] = phase
		}
		if len(kept) > 0 {
			parts[i].Opaque = wire.Opaque(kept)
		}
	}
	return slices.DeleteFunc(parts, func(p model.Part) bool {
		return p.Text == "" && p.Call == nil && (p.Kind != model.PartReasoning || p.Opaque == nil)
	}), d.stop
}

// part converts an item, and says whether it can be sent back. An item of an
// unknown type gives an empty part.
func (d *responsesDecoder) part(it *item, last, followed bool) (p model.Part, replayable bool) {
	form := it.form
	switch cmp.Or(form.Get("type").Str, "message") {
	case "function_call":
		stop := d.stop
		if form.Get("status").Str == "incomplete" {
			last, stop = true, model.StopLength
		}
		args := cmp.Or(form.Get("arguments").String(), it.deltas.String())
		return wire.CallPart(form.Get("call_id").Str, form.Get("name").Str, args, last, stop), true
	case "message":
		if form.Get(`content.#(type=="refusal")`).Exists() {
			d.stop = model.StopRefusal
		}
		p = model.Text(cmp.Or(joinTexts(form.Get("content"), ""), it.deltas.String()))
		return p, !wire.Blank(p.Text)
	case "reasoning":
		summary := form.Get("summary")
		p.Kind = model.PartReasoning
		p.Text = cmp.Or(joinTexts(summary, "\n\n"), joinTexts(form.Get("content"), "\n\n"), it.deltas.String())
		if encrypted := form.Get("encrypted_content").Str; encrypted != "" && it.done && followed {
			if !summary.IsArray() {
				summary.Raw = "[]"
			}
			p.Opaque = wire.Opaque(wire.Object{
				"type": "reasoning", "id": form.Get("id").Str, "summary": json.RawMessage(summary.Raw), "encrypted_content": encrypted,
			})
		}
	}
	return p, p.Opaque != nil
}

// joinTexts joins the text of a list of typed parts.
func joinTexts(parts gjson.Result, separator string) string {
	var texts []string
	for _, p := range parts.Array() {
		texts = append(texts, cmp.Or(p.Get("text").Str, p.Get("refusal").Str))
	}
	return strings.Join(texts, separator)
}
