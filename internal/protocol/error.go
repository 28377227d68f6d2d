package protocol

// InvalidError is a fault in a request or in the user's configuration, as
// opposed to one in the work. Nothing was started.
type InvalidError struct {
	Message string `json:"message"`
}

func (e *InvalidError) Error() string { return e.Message }

// Invalid marks err, if there is one, as the caller's to fix.
func Invalid(err error) error {
	if err == nil {
		return nil
	}
	return &InvalidError{err.Error()}
}
