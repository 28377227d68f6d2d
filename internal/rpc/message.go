// Package rpc carries a [protocol.Conn] as JSON-RPC 2.0 over WebSocket. It knows no method by name.
//
// It uses no JSON-RPC library. Streams, cancellation and back-pressure are nearly all of
// the work, and sourcegraph/jsonrpc2 has none of them, and hangs up on malformed JSON.
package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// The errors of the framing itself.
const (
	// CodeParse is a message that is not JSON in a text frame.
	CodeParse protocol.Code = -32700
	// CodeBadRequest is JSON that is not one request, or that has the id of a request in flight.
	CodeBadRequest protocol.Code = -32600
	// CodeCancelled is the response to a request that stream/cancel ended.
	CodeCancelled protocol.Code = -32800
)

const (
	version      = "2.0"
	methodItem   = "stream/item"
	methodCancel = "stream/cancel"
	// closeBase plus an error's code is the status of a connection that the error ends.
	closeBase = 4000
)

// message is anything that is sent.
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *protocol.Error `json:"error,omitempty"`
}

// streamParams is the parameters of both notifications.
type streamParams struct {
	ID   json.RawMessage `json:"id"`
	Item any             `json:"item,omitempty"`
}

func (m message) encode() ([]byte, error) {
	m.Version = version
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(m); err != nil {
		return nil, err
	} else if text.Len() > MaxFrame {
		return nil, protocol.CodeLimit.Errorf("a message of %d MB is over the limit of %d MB; send or ask for less at once", text.Len()>>20, MaxFrame>>20)
	}
	return text.Bytes(), nil
}

// failure encodes an error response. With no id, it is about a message that had none to go by.
func failure(id json.RawMessage, err error) []byte {
	if id == nil {
		id = json.RawMessage("null")
	}
	cause := plain(err)
	cause.Message = clip(cause.Message, maxErrorText)
	frame, _ := message{ID: id, Error: cause}.encode() // a checked id and a short text always encode
	return frame
}

// plain keeps the code of an error, and all the text that was wrapped around it.
func plain(err error) *protocol.Error {
	return &protocol.Error{Code: protocol.CodeOf(err), Message: err.Error()}
}

func clip(text string, size int) string { return strings.ToValidUTF8(text[:min(len(text), size)], "") }

// request is what a server receives. A notification has no ID.
type request struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
}

// parse reads a request. Beside an error, its ID is the one to answer to.
func parse(kind websocket.MessageType, frame []byte) (request, error) {
	if kind != websocket.MessageText || !utf8.Valid(frame) {
		return request{}, CodeParse.Errorf("a message must be UTF-8 JSON in a text frame")
	}
	var req request
	err := json.Unmarshal(frame, &req)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return request{}, CodeParse.Errorf("the message is not JSON: %v", err)
	}
	if string(req.Params) == "null" {
		req.Params = nil
	}
	switch {
	case bytes.TrimSpace(frame)[0] == '[':
		return request{}, CodeBadRequest.Errorf("batches are not supported; send each request in a frame of its own")
	case req.ID != nil && (len(req.ID) > MaxID || strings.IndexByte("{[tf", req.ID[0]) >= 0):
		return request{}, CodeBadRequest.Errorf("an id must be a string, a number or null, of up to %d bytes", MaxID)
	case err != nil || req.Version != version || req.Method == "":
		return req, CodeBadRequest.Errorf(`a request must be an object with "jsonrpc": "2.0" and a "method"`)
	}
	return req, nil
}

// closeFor puts the end of a connection into a close frame. A cause with no code of
// Heddle's own leaves the client free to try again, and the handshake then decides.
func closeFor(cause error) (websocket.StatusCode, string) {
	const maxReason = 123 // RFC 6455
	code := protocol.CodeOf(cause)
	if code <= 0 {
		code = protocol.CodeUnavailable
	}
	return websocket.StatusCode(closeBase + code), clip(cause.Error(), maxReason)
}

// causeOf is the reverse of closeFor, for the error of a read.
func causeOf(err error) error {
	closed, _ := errors.AsType[websocket.CloseError](err)
	if closed.Code > closeBase {
		return protocol.Code(closed.Code-closeBase).Errorf("%s", closed.Reason)
	}
	return protocol.CodeUnavailable.Errorf("the connection to the daemon was lost")
}
