package git

import (
	"path"
	"strings"
)

// Refs maps the branches, the tags, the stash and a detached HEAD to their objects, and names the one that is checked out.
// Refs that are kept in tables cannot be read without git, so those stand as one, "reftable", which changes whenever any does.
func (r *Repository) Refs() (refs map[string]string, head string) {
	own, common := r.dirs()
	refs = map[string]string{}
	packed, _ := r.read(common + "/packed-refs")
	for line := range strings.Lines(string(packed)) {
		object, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") || name == "refs/stash" {
			refs[name] = object
		}
	}
	for names := []string{"refs/heads", "refs/tags", "refs/stash"}; len(names) > 0; names = names[1:] {
		at := path.Join(common, names[0])
		if text, _ := r.read(at); len(text) > 0 {
			refs[names[0]] = strings.TrimSpace(string(text))
			continue
		}
		for _, name := range r.list(at) {
			names = append(names, names[0]+"/"+name)
		}
	}
	if tables, _ := r.read(common + "/reftable/tables.list"); len(tables) > 0 {
		return map[string]string{"reftable": string(tables)}, ""
	}
	text, _ := r.read(own + "/HEAD")
	head, symbolic := strings.CutPrefix(strings.TrimSpace(string(text)), "ref: ")
	if !symbolic && head != "" {
		refs["HEAD"], head = head, "HEAD"
	}
	return refs, head
}
