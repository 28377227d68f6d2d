package protocol

import "github.com/heddle-agent/heddle/record"

// Methods for subagents. [State] lists them.
const (
	// AgentStop aborts a subagent's run, and so its children's. Its parent gets what it had
	// found, and is told who stopped it. One that has ended is left as it is.
	AgentStop Method[AgentRef, None] = "agent/stop"
	// AgentPatch returns what a subagent has changed in its worktree and nobody has applied.
	AgentPatch Method[AgentRef, record.FileChanges] = "agent/patch"
	// AgentApply merges the patch of one that has ended into its parent's files, and returns what it did. A file with a conflict
	// stays in the patch. Forcing takes the role of delegate, as does applying in plan mode.
	AgentApply Method[ApplyRequest, record.FileChanges] = "agent/apply"
	// AgentDiscard removes the worktree of one that has ended, with all that is left in it.
	AgentDiscard Method[AgentRef, None] = "agent/discard"
)

// AgentRef names a subagent.
type AgentRef struct {
	Mutation
	Agent string `json:"agent"`
}

// ApplyRequest asks for a subagent's patch to be applied.
type ApplyRequest struct {
	AgentRef
	// Force takes its version of the files that are in conflict.
	Force bool `json:"force,omitempty"`
}
