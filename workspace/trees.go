package workspace

import "errors"

// ErrNoTree means that a tree was never made here, or has been discarded.
var ErrNoTree = errors.New("there is no such worktree")

// Branch asks for a private copy of a directory's files as they are now, less
// those that are ignored or hidden.
type Branch struct {
	// Key names the tree: the same key gives the same one, until it is discarded.
	Key string
	// From is the root, which is the default, or a directory in it or in a tree.
	From string
}

// Tree is a copy that a [Branch] made. Commands and file operations reach it by its
// path. A tool call whose Dir is in it can write nothing of the workspace that it was made from.
type Tree struct {
	ID string
	// Dir is the place in it that matches the branch's From.
	Dir string
}

// Merge asks for a tree's patch to be applied where the tree was made from, which
// may have changed since. A file with a conflict is left alone on both sides, and
// stays in the patch. The rest leave it, so a tree can be merged again.
type Merge struct {
	Key  string
	Tree string // its ID
	// Force takes the tree's version of the files that are in conflict.
	Force bool
	// Preview returns the changes, with their whole diffs, and does not make them.
	Preview bool
	// Digest, if set, must be that of the changes, or the error is [ErrPlanChanged].
	Digest string
}
