package record

// FileChanges is what a session did to files, or what a rewind does to them.
type FileChanges struct {
	// Files is in order of path.
	Files []FileChange `json:"files"`
	// Uncovered lists what changed, or may have, and has no snapshot.
	Uncovered []Uncovered `json:"uncovered,omitempty"`
	// Omitted names what a worktree holds that is no part of its patch: new files that git ignores, and commits.
	Omitted []string `json:"omitted,omitempty"`
	// Stranded says that some of those commits are not checked out, so that the patch lacks their changes too.
	Stranded bool `json:"stranded,omitempty"`
	// Digest identifies a rewind's plan, so that one can be applied only as it was previewed.
	Digest string `json:"digest,omitempty"`
}

// FileChange is a change to one file.
type FileChange struct {
	// Path is relative to the workspace, if it is inside it. A directory's ends in "/".
	Path   string     `json:"path"`
	Action FileAction `json:"action"`
	// Diff is a bounded unified diff.
	Diff string `json:"diff,omitempty"`
	// Conflict says why a rewind leaves the file alone unless it is forced.
	Conflict string `json:"conflict,omitempty"`
	// Merged says that a rewind keeps what someone else changed elsewhere in the file.
	Merged bool `json:"merged,omitempty"`
	// Mixed says that a session's diff may hold someone else's changes, which could not be told apart.
	Mixed bool `json:"mixed,omitempty"`
}

// FileAction says how a file changes.
type FileAction string

// The actions on a file.
const (
	FileCreate FileAction = "create"
	FileModify FileAction = "modify"
	FileDelete FileAction = "delete"
)

// Uncovered is a file or directory that a rewind cannot restore.
type Uncovered struct {
	Path string `json:"path"`
	Why  string `json:"why"`
}
