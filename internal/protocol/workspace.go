package protocol

// Methods by which a person, and not the model, uses a session's workspace.
const (
	// WorkspaceFiles completes a path. It gives at most 50, best first, relative to the workspace.
	// A directory's ends in "/". Those that git ignores or the jail hides are left out.
	WorkspaceFiles Method[FilesRequest, []string] = "workspace/files"
	// ShellRun runs a person's own command in the session's jail, without a question, and yields
	// what it prints. Cancelling ends it. The model reads of it at its next request, and no run starts.
	// A member is held to plan mode and the deny rules, and must be a delegate if there is no jail.
	ShellRun Stream[ShellRequest, ShellOutput] = "shell/run"
)

// FilesRequest is what has been typed of a path.
type FilesRequest struct {
	Ref
	// Query is letters that the path has in that order, in either case.
	Query string `json:"query,omitempty"`
}

// ShellRequest is a command for bash, of up to 64 KB. It runs in the strand's directory, with no terminal or input.
// Sent again with the same key, it is a conflict.
type ShellRequest struct {
	StrandRef
	Command string `json:"command"`
}

// ShellOutput is the next part of what a command prints. Most of a flood is skipped.
type ShellOutput struct {
	Text string `json:"text,omitempty"`
	// Done marks the last part, which has the exit code.
	Done bool `json:"done,omitempty"`
	Code int  `json:"code,omitempty"`
}
