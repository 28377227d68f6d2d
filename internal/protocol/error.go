package protocol

import (
	"errors"
	"fmt"
)

// Code says what kind of error a request met. It is the JSON-RPC error's code.
type Code int

// The codes.
const (
	// CodeNoMethod is a method that the server does not have.
	CodeNoMethod Code = -32601
	// CodeInvalid is a fault in the request or in the user's configuration. Nothing was started.
	CodeInvalid Code = -32602
	// CodeFailed is a fault in the work.
	CodeFailed Code = -32603
	// CodeUnauthorized is a credential that is unknown, expired or revoked.
	CodeUnauthorized Code = 1
	// CodeForbidden is a request that the caller's role does not allow.
	CodeForbidden Code = 2
	// CodeNotFound is something that does not exist, or that the caller may not know of.
	CodeNotFound Code = 3
	// CodeConflict is a request made from a view that is out of date, or of a session that is busy.
	CodeConflict Code = 4
	// CodeUnavailable is a server that is stopping, or a connection that was lost. Connect and send the request again.
	CodeUnavailable Code = 5
	// CodeLimit is a request past one of the stated limits.
	CodeLimit Code = 6
	// CodeVersion is a client and a server of different protocol versions.
	CodeVersion Code = 7
)

// Error is a request's failure.
type Error struct {
	Code Code `json:"code"`
	// Message names the cause and the remedy, for a person to read.
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error with this code.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{c, fmt.Sprintf(format, args...)}
}

// CodeOf returns the code of an error, which is [CodeFailed] if it has none, and zero for nil.
func CodeOf(err error) Code {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Code
	} else if err != nil {
		return CodeFailed
	}
	return 0
}

// Invalid marks err, if there is one, as the caller's to fix.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return &Error{CodeInvalid, err.Error()}
}
