// Package schemaerr rewords a JSON Schema validator's errors for models and people.
package schemaerr

import (
	"fmt"
	"regexp"
)

// steps names every schema on the way down to a fault, of which only the last matters.
var steps = regexp.MustCompile(`^(validating \S+: )*validating (\S+): `)

// Plain says where the fault is and what it is, briefly: the error may quote a whole value.
func Plain(err error) error {
	return fmt.Errorf("%.1000s", steps.ReplaceAllString(err.Error(), "at $2: "))
}
