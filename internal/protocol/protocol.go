// Package protocol is the contract between front ends and the server that holds
// sessions. It is plain data, so that the two need not share a process.
//
// docs/protocol.md and its JSON Schema are generated from this package's types and comments.
package protocol

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
)

// Version changes when a client of the one before could go wrong.
const Version = 1

// Conn carries the requests of one person to a server. It is safe for concurrent use.
// Callers use it through [Method.Call] and [Stream.Items].
//
// Each payload is either a value of the method's own type or, off a wire, a
// [json.RawMessage]; [As] reads both. So in one process nothing is encoded.
type Conn interface {
	// Do performs one request. A stream passes each of its items to item, in
	// order, and stops with item's error if there is one.
	Do(ctx context.Context, method string, params any, item func(any) error) (result any, err error)
}

// As reads a payload.
func As[T any](payload any) (v T, err error) {
	switch payload := payload.(type) {
	case T:
		return payload, nil
	case json.RawMessage:
		err = json.Unmarshal(payload, &v)
	case nil:
	default:
		err = fmt.Errorf("got a %T in place of a %T", payload, v)
	}
	return v, err
}

// Method is a request with parameters P and one result R.
type Method[P, R any] string

// Call makes the request.
func (m Method[P, R]) Call(ctx context.Context, c Conn, params P) (r R, err error) {
	result, err := c.Do(ctx, string(m), params, nil)
	if err != nil {
		return r, err
	}
	return As[R](result)
}

// Stream is a request with parameters P that yields items I until it ends.
type Stream[P, I any] string

var errLeft = errors.New("the caller left the stream")

// Items makes the request. Leaving the loop cancels it.
func (s Stream[P, I]) Items(ctx context.Context, c Conn, params P) iter.Seq2[I, error] {
	return func(yield func(I, error) bool) {
		left := false
		_, err := c.Do(ctx, string(s), params, func(payload any) error {
			item, err := As[I](payload)
			if err == nil && !yield(item, nil) {
				left, err = true, errLeft
			}
			return err
		})
		if err != nil && !left {
			yield(*new(I), err)
		}
	}
}

// None is the parameters or result of a method that has none.
type None struct{}
