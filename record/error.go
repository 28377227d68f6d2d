package record

import (
	"errors"
	"fmt"
)

// ErrInvalid matches each refusal of a request that is malformed, too large, or names what does not exist.
var ErrInvalid = errors.New("invalid request")

// Invalidf formats an error that matches [ErrInvalid].
func Invalidf(format string, args ...any) error { return invalid{fmt.Errorf(format, args...)} }

type invalid struct{ error }

func (e invalid) Unwrap() []error { return []error{ErrInvalid, e.error} }
