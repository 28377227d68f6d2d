package protocol

// AgentStop aborts a subagent's run, and so its children's. Its parent gets what it had
// found, and is told who stopped it. One that has ended is left as it is.
const AgentStop Method[AgentRef, None] = "agent/stop"

// AgentRef names a subagent.
type AgentRef struct {
	Mutation
	Agent string `json:"agent"`
}
