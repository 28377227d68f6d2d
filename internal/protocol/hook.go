package protocol

import "github.com/heddle-agent/heddle/record"

// HookList lists the hooks that the session's next run would have.
const HookList Method[Ref, Hooks] = "hook/list"

// Hooks is a session's hooks, each with the time limit in force.
type Hooks struct {
	Hooks []record.Hook `json:"hooks,omitempty"`
	// Problems say what is left out of the settings, and which rules are not enforced.
	Problems []string `json:"problems,omitempty"`
}
