package record

// MCPServer describes a server of the Model Context Protocol.
type MCPServer struct {
	Name string `json:"name"`
	// Source says where it is configured.
	Source string   `json:"source,omitempty"`
	State  MCPState `json:"state"`
	// Jailed says that its process is confined.
	Jailed bool `json:"jailed,omitempty"`
	// Problem says why it failed.
	Problem string `json:"problem,omitempty"`
	// Warnings name what it offers that cannot be used as it is.
	Warnings []string `json:"warnings,omitempty"`
	// Tools and Prompts are by the names that Heddle gives them, as it last listed them.
	Tools   []string `json:"tools,omitempty"`
	Prompts []string `json:"prompts,omitempty"`
	// Resources says that it has some to list and read.
	Resources bool `json:"resources,omitempty"`
	// Log is the file that has what it printed, if it has printed anything.
	Log string `json:"log,omitempty"`
}

// MCPState is how far a server has got.
type MCPState string

// The states of a server.
const (
	MCPStopped  MCPState = "stopped" // it starts when it is next needed
	MCPStarting MCPState = "starting"
	MCPReady    MCPState = "ready"
	MCPFailed   MCPState = "failed" // it is tried again when it is next needed
)
