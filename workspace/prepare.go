package workspace

import "github.com/heddle-agent/heddle/internal/sandbox"

// Prepare works out in the background what the policy allows, which the first operation of any kind needs.
func (l *Local) Prepare() {
	go l.resolve(l.info.Root, sandbox.Read) //nolint:errcheck // that operation reports it
}
