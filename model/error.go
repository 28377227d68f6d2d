package model

import (
	"fmt"
	"time"
)

// ErrorKind says what can be done about a failed attempt.
type ErrorKind string

// The kinds of failure.
const (
	// Transient may pass by itself: a lost connection, a stream that ended
	// early or fell silent, a rate limit, an overloaded server.
	Transient ErrorKind = "transient"
	// Overflow means that the request exceeds the model's context window.
	Overflow ErrorKind = "overflow"
	// BadReasoning means that replayed reasoning was refused.
	BadReasoning ErrorKind = "bad_reasoning"
	// BadImages means that the request's images were refused, for size or number.
	BadImages ErrorKind = "bad_images"
	// Auth means that the key is missing, wrong or not allowed this model.
	Auth ErrorKind = "auth"
	// Quota means that credit or a long quota window is spent.
	Quota ErrorKind = "quota"
	// Rejected is any other refusal that a retry would meet again.
	Rejected ErrorKind = "rejected"
)

// Error is a failed attempt. It never holds a credential.
type Error struct {
	Kind ErrorKind
	// Status is the HTTP status, or zero if there was none to blame.
	Status int
	// Message is in the provider's own words, where it gave any.
	Message string
	// RetryAfter is how long the provider asked to be left alone.
	RetryAfter time.Duration
	// Window is the context window in tokens, if an [Overflow] states it.
	Window int
}

func (e *Error) Error() string {
	if e.Status == 0 {
		return e.Message
	}
	return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message)
}
