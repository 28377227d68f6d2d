package gitconfig

import "strings"

// Inert reports whether a setting is known to make git run no program and read
// no other configuration. These are what init, clone and everyday use write.
func (e Entry) Inert() bool {
	switch e.Name() {
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates",
		"core.ignorecase", "core.precomposeunicode", "core.symlinks", "core.autocrlf", "core.eol",
		"core.safecrlf", "core.quotepath", "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
		"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees",
		"user.name", "user.email", "init.defaultbranch", "commit.gpgsign", "tag.gpgsign", "gc.auto",
		"pull.rebase", "pull.ff", "push.default", "push.autosetupremote", "lfs.repositoryformatversion",
		"remote.fetch", "remote.tagopt", "remote.promisor", "remote.partialclonefilter",
		"branch.merge", "branch.rebase", "submodule.active":
		return true
	case "remote.url", "remote.pushurl", "submodule.url", "branch.remote":
		// "ext::program" and its like name a helper to run.
		return !strings.Contains(e.Value, "::") && !strings.HasPrefix(e.Value, "-")
	}
	return false
}
