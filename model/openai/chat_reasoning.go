package openai

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// chatReasoning gathers reasoning, which is no part of OpenAI's own dialect.
// It goes back in whichever form the server chose to send.
type chatReasoning struct {
	text    strings.Builder
	field   string // that the plain text came in
	details []*detail
}

// detail is one entry of reasoning_details, joined from its fragments.
type detail struct {
	identity string // its type and index
	fields   wire.Object
	prose    string // the field that streams: "text" or "summary"
	body     strings.Builder
	signed   bool
}

// noteField records the server's choice. One that names reasoning_content at
// all may demand it back, even empty.
func (r *chatReasoning) noteField(name string, value gjson.Result) {
	if name == "reasoning_content" && (r.field == "" || value.Str != "") || r.text.Len() == 0 && r.field != "reasoning_content" && value.Str != "" {
		r.field = name
	}
}

func (r *chatReasoning) addDetail(fragment gjson.Result) {
	if !fragment.IsObject() {
		return
	}
	kind := fragment.Get("type").Str
	d := &detail{identity: kind + fragment.Get("index").Raw, fields: wire.Object{}}
	if kind == "reasoning.text" || kind == "reasoning.summary" {
		d.prose = strings.TrimPrefix(kind, "reasoning.")
	}
	if n := len(r.details); n > 0 && d.prose != "" && r.details[n-1].identity == d.identity && !r.details[n-1].signed {
		d = r.details[n-1]
	} else {
		r.details = append(r.details, d)
	}
	for key, value := range fragment.ForEach {
		if key.Str == d.prose {
			d.body.WriteString(value.Str)
		} else if d.fields[key.Str] == nil || value.String() != "" {
			d.fields[key.Str] = json.RawMessage(value.Raw)
		}
	}
	d.signed = fragment.Get("signature").Str != ""
}

func (r *chatReasoning) part() (p model.Part, ok bool) {
	kept := wire.Object{}
	var details []wire.Object
	for _, d := range r.details {
		if d.prose != "" {
			d.fields[d.prose] = d.body.String()
		}
		details = append(details, d.fields)
	}
	if len(details) > 0 {
		kept["details"] = details
	}
	// Beside details, "reasoning" is only a copy of them for people to read.
	if r.field == "reasoning_content" || r.field != "" && len(details) == 0 {
		kept["field"] = r.field
	}
	p = model.Part{Kind: model.PartReasoning, Text: r.text.String()}
	if len(kept) > 0 {
		p.Opaque = wire.Opaque(kept)
	}
	return p, len(kept) > 0 || p.Text != ""
}
