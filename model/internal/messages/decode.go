package messages

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

type decoder struct {
	emit    func(model.Delta)
	blocks  []*block
	byIndex map[int64]*block
	stop    model.Stop
	usage   *model.Usage
}

type block struct {
	start     gjson.Result    // the block as it opened
	body      strings.Builder // text, thinking or arguments
	signature strings.Builder
	closed    bool
}

func newDecoder(emit func(model.Delta)) wire.Decoder {
	return &decoder{emit: emit, byIndex: map[int64]*block{}, stop: model.StopEnd}
}

func (d *decoder) Event(event gjson.Result) (bool, error) {
	switch event.Get("type").Str {
	case "content_block_delta":
		b := d.byIndex[event.Get("index").Int()]
		if b == nil {
			return false, errors.New("the stream continued a block that it never started")
		}
		d.add(b, event.Get("delta"))
	case "content_block_start":
		b := &block{start: event.Get("content_block")}
		d.blocks, d.byIndex[event.Get("index").Int()] = append(d.blocks, b), b
		d.add(b, b.start)
	case "content_block_stop":
		if b := d.byIndex[event.Get("index").Int()]; b != nil {
			b.closed = true
		}
	case "message_start":
		if len(d.blocks) > 0 { // a gateway began again, and the two replies must not mix
			return false, errors.New("the stream started a second reply within the first")
		}
		d.count(event.Get("message.usage"))
	case "message_delta":
		d.count(event.Get("usage"))
		switch event.Get("delta.stop_reason").Str {
		case "max_tokens", "model_context_window_exceeded":
			d.stop = model.StopLength
		case "refusal":
			d.stop = model.StopRefusal
		case "pause_turn":
			d.stop = model.StopPause
		}
	case "message_stop":
		return true, nil
	case "error":
		return false, wire.Failure(event)
	}
	return false, nil
}

// add takes the content of a delta, or of a block's start, which has the same fields.
func (d *decoder) add(b *block, content gjson.Result) {
	for key, value := range content.ForEach {
		switch key.Str {
		case "text":
			b.body.WriteString(value.Str)
			d.emit(model.Delta{Kind: model.PartText, Text: value.Str})
		case "thinking":
			b.body.WriteString(value.Str)
			d.emit(model.Delta{Kind: model.PartReasoning, Text: value.Str})
		case "partial_json":
			b.body.WriteString(value.Str)
		case "signature":
			b.signature.WriteString(value.Str)
		}
	}
}

// count takes running totals, each of which replaces the one before.
func (d *decoder) count(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	u := cmp.Or(d.usage, &model.Usage{})
	for name, field := range map[string]*int64{
		"input_tokens": &u.Input, "output_tokens": &u.Output,
		"cache_read_input_tokens": &u.CacheRead, "cache_creation_input_tokens": &u.CacheWrite,
	} {
		if n := usage.Get(name); n.Type == gjson.Number {
			*field = n.Int()
		}
	}
	d.usage = u
}

func (d *decoder) Whole(bool) bool { return false }

func (d *decoder) Usage() *model.Usage { return d.usage }

func (d *decoder) Reply() (parts []model.Part, stop model.Stop) {
	for i, b := range d.blocks {
		body := b.body.String()
		switch b.start.Get("type").Str {
		case "text":
			if body != "" {
				parts = append(parts, model.Text(body))
			}
		case "thinking":
			p := model.Part{Kind: model.PartReasoning, Text: body}
			if b.closed && b.signature.Len() > 0 {
				p.Opaque = wire.Opaque(wire.Object{"signature": b.signature.String()})
			}
			parts = append(parts, p)
		case "redacted_thinking":
			parts = append(parts, model.Part{Kind: model.PartReasoning, Opaque: wire.Opaque(wire.Object{"data": b.start.Get("data").Str})})
		case "tool_use":
			// The input that a block opens with is a placeholder, unless a server sends it whole.
			if input := b.start.Get("input"); body == "" && len(input.Map()) > 0 {
				body = input.Raw
			}
			parts = append(parts, wire.CallPart(b.start.Get("id").Str, b.start.Get("name").Str, body, i == len(d.blocks)-1, d.stop))
		}
	}
	return parts, d.stop
}
