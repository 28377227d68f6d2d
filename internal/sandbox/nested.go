package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/heddle-agent/heddle/internal/sandbox/gitindex"
)

// nested finds the repositories inside a workspace without walking it.
type nested struct {
	root string
	// found only grows.
	found []string
	// lookouts are the top directories most likely to get a repository next.
	lookouts []string
	watch    *watch
	indexes  map[string]index
}

type index struct {
	watch *watch
	links []string
}

// refresh reports whether it found another repository.
func (n *nested) refresh() bool {
	const maxEntries, maxLookouts = 256, 16
	known := len(n.found)
	if n.watch == nil {
		n.found = nestedRepositories(n.root)
	}
	if !n.watch.holds() {
		n.watch = newWatch()
		n.watch.add(n.root)
		n.lookouts = slices.DeleteFunc(subdirectories(n.root, maxEntries), func(dir string) bool { return filepath.Base(dir) == ".git" })
		if len(n.lookouts) > maxLookouts {
			changed := map[string]int64{}
			for _, dir := range n.lookouts {
				changed[dir] = stampOf(dir).changed
			}
			slices.SortFunc(n.lookouts, func(a, b string) int { return cmp.Compare(changed[b], changed[a]) })
			n.lookouts = n.lookouts[:maxLookouts]
		}
	}
	for _, dir := range n.lookouts {
		if !slices.Contains(n.found, dir) && stampOf(dir+"/.git").exists() {
			n.found = append(n.found, dir)
		}
	}
	return len(n.found) > known
}

// gitlinks returns the repositories that a git directory's index lists, which
// the user's "git status" enters. It reads the index only if that has changed.
func (n *nested) gitlinks(gitDir string, idSize int) []string {
	if cached := n.indexes[gitDir]; cached.watch.holds() {
		return cached.links
	}
	fresh := index{watch: newWatch()}
	if fresh.watch.add(gitDir + "/index").isRegular() {
		fresh.links = gitindex.Links(func(name string) *os.File { return openRegular(gitDir + "/" + name) }, idSize)
	}
	n.indexes[gitDir] = fresh
	return fresh.links
}

// nestedRepositories finds clones kept near the top of the workspace. The
// search is bounded, so that its cost does not grow with the workspace.
func nestedRepositories(root string) (found []string) {
	const maxDepth, maxLooks = 2, 512
	level, looks := []string{root}, 0
	for range maxDepth {
		var next []string
		for _, dir := range level {
			for _, name := range subdirectories(dir, maxLooks-looks) {
				if looks++; filepath.Base(name) == ".git" || filepath.Base(name) == "node_modules" {
					continue
				}
				if exists(name + "/.git") {
					found = append(found, name)
				}
				next = append(next, name)
			}
		}
		level = next
	}
	return found
}

// subdirectories lists the directories among the first entries of dir.
func subdirectories(dir string, entries int) (names []string) {
	if entries <= 0 {
		return nil
	}
	f, err := os.Open(dir + "/.")
	if err != nil {
		return nil
	}
	defer f.Close()
	list, _ := f.ReadDir(entries)
	for _, e := range list {
		if e.IsDir() {
			names = append(names, filepath.Join(dir, e.Name()))
		}
	}
	return names
}
