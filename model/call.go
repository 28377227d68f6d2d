package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// Call is a model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Args is always a compact JSON object, so that history always replays.
	// It is empty when the call has a Flaw.
	Args json.RawMessage `json:"args"`

	// A call with a Flaw is never run. Raw is the start of what the model sent.
	Flaw Flaw   `json:"flaw,omitempty"`
	Raw  string `json:"raw,omitempty"`
}

// Flaw is what is wrong with a call's arguments.
type Flaw string

// The flaws.
const (
	FlawCut     Flaw = "cut"     // the output limit ended them early
	FlawInvalid Flaw = "invalid" // they are not a JSON object
)

const rawLimit = 400

// NewCall makes a call from arguments as a provider sent them. Blank arguments
// mean none. atLimit says that the output limit ended the reply within this
// call, so that only a whole object counts. Nothing is ever repaired.
func NewCall(id, name, args string, atLimit bool) Call {
	call := Call{ID: id, Name: name, Args: json.RawMessage("{}")}
	args = strings.ToValidUTF8(strings.TrimSpace(args), "\uFFFD")
	if (args == "" || args == "null") && !atLimit {
		return call
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, []byte(args))
	if err == nil && args[0] == '{' {
		call.Args = compact.Bytes()
		return call
	}
	call.Flaw = FlawInvalid
	// Some servers report an ordinary finish after cutting a call short.
	if atLimit || args[0] == '{' && endsEarly(args) {
		call.Flaw = FlawCut
	}
	call.Raw = strings.ToValidUTF8(args[:min(len(args), rawLimit)], "")
	return call
}

// endsEarly reports whether s is the start of a JSON value, and only the start.
func endsEarly(s string) bool {
	var v json.RawMessage
	return errors.Is(json.NewDecoder(strings.NewReader(s)).Decode(&v), io.ErrUnexpectedEOF)
}
