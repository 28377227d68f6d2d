package config

import (
	"slices"
	"strings"
)

// Env is a user's environment, as NAME=value. It is passed down from the client,
// so that a session never sees the variables of the process that serves it.
type Env []string

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	for _, setting := range slices.Backward(e) {
		if n, value, _ := strings.Cut(setting, "="); n == name {
			return value
		}
	}
	return ""
}
