package workspacetest

import (
	"errors"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

func treeTests() map[string]func(*Project) {
	return map[string]func(*Project){"a tree is branched, changed, merged and discarded": treeLife}
}

func treeLife(p *Project) {
	ctx, branch := p.Context(), workspace.Branch{Key: p.key()}
	p.Put("clean", "1\n", "clash", "1\n")
	tree, err := p.Branch(ctx, branch)
	p.Must(err)
	for _, name := range []string{"clean", "clash"} {
		_, err = p.Edit(ctx, workspace.Edit{Key: p.key(), Path: tree.Dir + "/" + name, Replacements: []workspace.Replacement{{Old: "1\n", New: "tree\n"}}})
		p.Must(err)
	}
	again, err := p.Branch(ctx, branch)
	p.Must(err)
	p.equal([]string{again.ID, again.Dir}, tree.ID, tree.Dir)
	p.Holds("clean", "1\n")
	p.Put("clash", "root\n")

	paths := func(changes record.FileChanges, err error) (paths []string) {
		p.Must(err)
		for _, f := range changes.Files {
			if f.Conflict != "" {
				f.Path += "!"
			}
			paths = append(paths, f.Path)
		}
		return paths
	}
	p.equal(paths(p.Patch(ctx, tree.ID)), "clash", "clean")
	merge := workspace.Merge{Key: p.key(), Tree: tree.ID}
	for range 2 {
		p.equal(paths(p.Merge(ctx, merge)), "clash!", "clean")
	}
	p.Holds("clean", "tree\n")
	p.Holds("clash", "root\n")
	p.equal(paths(p.Patch(ctx, tree.ID)), "clash")

	p.Must(errors.Join(p.Discard(ctx, tree.ID), p.Discard(ctx, tree.ID)))
	if _, err := p.Patch(ctx, tree.ID); !errors.Is(err, workspace.ErrNoTree) {
		p.Errorf("the patch of a discarded tree gave the error %v", err)
	}
}
