package openai

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

type chatDecoder struct {
	emit      func(model.Delta)
	text      strings.Builder
	reasoning chatReasoning
	calls     chatCalls
	began     bool // a choice has come
	refused   bool
	finish    string
	usage     *model.Usage
}

func newChatDecoder(emit func(model.Delta)) wire.Decoder { return &chatDecoder{emit: emit} }

func (d *chatDecoder) Event(chunk gjson.Result) (final bool, err error) {
	for key, value := range chunk.ForEach {
		switch key.Str {
		case "choices":
			for _, choice := range value.ForEach {
				err = cmp.Or(err, d.choice(choice))
			}
		case "usage":
			d.usage = cmp.Or(readUsage(value, "prompt", "completion"), d.usage)
		case "x_groq":
			d.usage = cmp.Or(d.usage, readUsage(value.Get("usage"), "prompt", "completion"))
		case "error":
			if value.Type != gjson.Null {
				return false, wire.Failure(chunk)
			}
		}
	}
	return false, err
}

func (d *chatDecoder) choice(choice gjson.Result) error {
	if !choice.IsObject() {
		return nil
	}
	d.began = true
	for key, value := range choice.ForEach {
		switch key.Str {
		case "delta":
			d.delta(value)
		case "finish_reason":
			d.finish = cmp.Or(value.Str, d.finish)
		case "error":
			if value.Type != gjson.Null {
				return wire.Failure(choice)
			}
		}
	}
	switch d.finish {
	case "error", "abort", "network_error", "insufficient_system_resource":
		return errors.New("the server gave up on the reply: " + d.finish)
	}
	return nil
}

func (d *chatDecoder) delta(delta gjson.Result) {
	var text, thought string
	for key, value := range delta.ForEach {
		switch key.Str {
		case "content":
			if text += value.Str; value.IsArray() {
				text += joinTexts(value, "")
				for _, thinking := range value.Get("#.thinking").Array() {
					thought += thinking.Str + joinTexts(thinking, "")
				}
			}
		case "refusal":
			text += value.Str
			d.refused = d.refused || value.Str != ""
		case "reasoning_content", "reasoning":
			thought = cmp.Or(thought, value.Str) // a server that sends both repeats itself
			d.reasoning.noteField(key.Str, value)
		case "reasoning_details":
			for _, detail := range value.Array() {
				d.reasoning.addDetail(detail)
			}
		case "tool_calls":
			for _, fragment := range value.Array() {
				d.calls.add(fragment)
			}
		}
	}
	d.reasoning.text.WriteString(thought)
	d.emit(model.Delta{Kind: model.PartReasoning, Text: thought})
	d.text.WriteString(text)
	d.emit(model.Delta{Kind: model.PartText, Text: text})
}

// Whole takes either sign of the end, as some servers never give a finish
// reason and others never send [DONE].
func (d *chatDecoder) Whole(marked bool) bool { return marked && d.began || d.finish != "" }

func (d *chatDecoder) Usage() *model.Usage { return d.usage }

func (d *chatDecoder) Reply() (parts []model.Part, stop model.Stop) {
	switch {
	case d.refused || d.finish == "content_filter":
		stop = model.StopRefusal
	case d.finish == "length" || d.finish == "model_length":
		stop = model.StopLength
	default:
		stop = model.StopEnd
	}
	if p, ok := d.reasoning.part(); ok {
		parts = append(parts, p)
	}
	if d.text.Len() > 0 {
		parts = append(parts, model.Text(d.text.String()))
	}
	return append(parts, d.calls.parts(stop)...), stop
}
