package wire

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/heddle-agent/heddle/model"
)

// Object is a JSON object that is encoded once per conversation or reply.
type Object = map[string]any

// Buffer is JSON being written. It only grows, so slices of it stay valid
// while a request that holds them is in flight.
type Buffer []byte

// Open starts a request body with fields, overlaid by extra, where nil removes
// a field. It ends inside the array named list, so that history comes last.
func Open(fields, extra Object, list string) (Buffer, error) {
	if _, ok := extra[list]; ok {
		return nil, fmt.Errorf("the extra body field %q would replace the conversation; remove it", list)
	}
	maps.Copy(fields, extra)
	maps.DeleteFunc(fields, func(_ string, v any) bool { return v == nil })
	encoded, err := json.Marshal(fields)
	if err != nil {
		return nil, fmt.Errorf("the extra body fields cannot be sent: %w", err)
	}
	var b Buffer
	b.Value(encoded)
	b = b[:len(b)-1]
	return *b.Next().Quote(list).Raw(":["), nil
}

// Closed returns the whole of a body that [Open] started.
func (b *Buffer) Closed() [][]byte { return [][]byte{*b, []byte("]}")} }

// Raw appends s as it is.
func (b *Buffer) Raw(s string) *Buffer {
	*b = append(*b, s...)
	return b
}

// Next appends a comma, unless an array or object has just opened.
func (b *Buffer) Next() *Buffer {
	if last := (*b)[len(*b)-1]; last == '[' || last == '{' {
		return b
	}
	return b.Raw(",")
}

// Quote appends s as a string. Each invalid byte becomes U+FFFD, as it does
// when a message is stored.
func (b *Buffer) Quote(s string) *Buffer {
	*b, _ = jsontext.AppendQuote(*b, s) // the error only reports the replacement
	return b
}

// Value appends v with its spacing and escapes in one fixed form, since a trip
// through storage may change them. What is not JSON becomes an empty object.
func (b *Buffer) Value(v []byte) *Buffer {
	out, err := jsontext.AppendFormat(*b, v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return b.Raw("{}")
	}
	*b = out
	return b
}

// Base64 appends data, encoded and without quotes.
func (b *Buffer) Base64(data []byte) *Buffer {
	*b = base64.StdEncoding.AppendEncode(*b, data)
	return b
}

// DataURL appends the image as a string that holds a data URL.
func (b *Buffer) DataURL(image *model.Image) *Buffer {
	return b.Raw(`"data:` + image.MediaType + `;base64,`).Base64(image.Data).Raw(`"`)
}

// Opaque encodes what a dialect wants back with a part.
func Opaque(o Object) json.RawMessage {
	encoded, _ := json.Marshal(o) // dialects pass strings and JSON that has been validated
	return json.RawMessage(*new(Buffer).Value(encoded))
}
