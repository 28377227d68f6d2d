package protocol

import "github.com/heddle-agent/heddle/record"

// Methods for a session's MCP servers.
const (
	// MCPList describes them, and starts none. A member is not told of their files or errors.
	MCPList Method[Ref, []record.MCPServer] = "mcp/list"
	// MCPRestart stops one, even in a call, and returns once it is ready again.
	MCPRestart Method[MCPRef, None] = "mcp/restart"
)

// MCPRef names a server.
type MCPRef struct {
	Ref
	Server string `json:"server"`
}

// MCPServer is a server that a client brings, which runs as the user's own. It has a command or a URL.
// It is never stored, so a session has it only until the daemon stops.
type MCPServer struct {
	Name    string            `json:"name"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// SSE chooses the transport that came before streamable HTTP.
	SSE bool `json:"sse,omitempty"`
}
