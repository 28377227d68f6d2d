package model

import (
	"encoding/json"
	"strings"
)

// Role says who a message is from.
type Role string

// The roles.
const (
	User      Role = "user"      // text and images
	Assistant Role = "assistant" // text, reasoning and calls
	Tool      Role = "tool"      // the text and images that answer one call
)

// Message is one turn of a conversation. Its JSON form is stored in session
// files, so fields may be added but never renamed.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts,omitempty"`

	// Origin names the dialect, endpoint and model that wrote an Assistant
	// message. [Part.Opaque] goes back only to the same origin.
	Origin string `json:"origin,omitempty"`

	// CallID and ToolName repeat those of the call that a Tool message answers.
	CallID   string `json:"call_id,omitempty"`
	ToolName string `json:"tool_name,omitempty"`
	IsError  bool   `json:"is_error,omitempty"`
}

// SameEndpoint reports whether two origins are known to be at one address, whatever their dialects and models.
func SameEndpoint(a, b string) bool {
	x, y := strings.Fields(a), strings.Fields(b)
	return len(x) > 2 && len(y) > 2 && x[1] == y[1]
}

// PartKind says which fields of a [Part] are set.
type PartKind string

// The kinds of part.
const (
	PartText      PartKind = "text"
	PartReasoning PartKind = "reasoning" // Text is what people may read of it
	PartImage     PartKind = "image"
	PartCall      PartKind = "call"
)

// Part is one piece of a message.
type Part struct {
	Kind  PartKind `json:"kind"`
	Text  string   `json:"text,omitempty"`
	Image *Image   `json:"image,omitempty"`
	Call  *Call    `json:"call,omitempty"`

	// Opaque is whatever the part's origin wants back with it, such as a
	// signature, as compact JSON in a shape that only that dialect reads.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// Image is an encoded picture.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
	// Name is for people, and is not sent to a model.
	Name string `json:"name,omitempty"`
}

// Text returns a text part.
func Text(s string) Part { return Part{Kind: PartText, Text: s} }

// Text joins the message's text parts, leaving out its reasoning.
func (m Message) Text() string {
	var texts []string
	for _, p := range m.Parts {
		if p.Kind == PartText {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "")
}

// Calls lists the message's calls in order.
func (m Message) Calls() []Call {
	var calls []Call
	for _, p := range m.Parts {
		if p.Kind == PartCall {
			calls = append(calls, *p.Call)
		}
	}
	return calls
}
