package git

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox/gitconfig"
)

// Replicate makes, in the new directory to, a repository with the same branches,
// index and settings, and reports whether its HEAD has a commit. With share it
// borrows the objects, and otherwise copies them. Where Root is not the top of a
// repository it makes an empty one. It runs nothing, and changes nothing in the original.
func (r *Repository) Replicate(to string, share bool) (born bool, err error) {
	write := func(name, text string) {
		err = cmp.Or(err, os.MkdirAll(path.Dir(path.Join(to, name)), 0o777), os.WriteFile(path.Join(to, name), []byte(text), 0o666))
	}
	err = errors.Join(os.MkdirAll(to+"/objects", 0o777), os.MkdirAll(to+"/refs", 0o777), os.MkdirAll(to+"/hooks", 0o777))
	write("info/exclude", "")

	own, common := r.dirs()
	head, _ := r.read(own + "/HEAD")
	text, _ := r.read(common + "/config")
	settings, _ := gitconfig.Parse(string(text)) // what comes before an error is of use
	tables := slices.ContainsFunc(settings, func(e gitconfig.Entry) bool { return e.Name() == "extensions.refstorage" && e.Value != "files" })
	objects, missing := r.Open(common + "/objects")
	if missing == nil {
		objects.Close() // only its name is needed
	}
	// A linked work tree's HEAD is in tables of its own, which only git could join with the others.
	if r.Root != r.Top() || len(head) == 0 || missing != nil || tables && own != common {
		write("HEAD", "ref: refs/heads/main\n")
		write("config", configure(nil))
		return false, err
	}
	write("HEAD", string(head))
	write("config", configure(settings))
	names := []string{"refs/heads", "refs/tags", "refs/remotes", "packed-refs", "reftable", "shallow", "info/exclude", "info/attributes"}
	if share {
		write("objects/info/alternates", objects.Name()+"\n")
	} else {
		names = append(names, "objects")
	}
	for _, name := range names {
		err = cmp.Or(err, r.copy(path.Join(common, name), path.Join(to, name)))
	}
	for _, name := range r.list(own) {
		if name == "index" || strings.HasPrefix(name, "sharedindex.") {
			err = cmp.Or(err, r.copy(path.Join(own, name), path.Join(to, name)))
		}
	}
	branch, symbolic := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: ")
	loose, _ := r.read(path.Join(common, branch))
	packed, _ := r.read(common + "/packed-refs")
	return !symbolic || tables || len(loose) > 0 || strings.Contains(string(packed), " "+branch+"\n"), err
}

// configure leaves out the settings that tie a repository to its place, or would have git work in the background.
func configure(settings []gitconfig.Entry) string {
	settings = slices.DeleteFunc(settings, func(e gitconfig.Entry) bool {
		return slices.Contains([]string{"core.worktree", "core.bare", "extensions.worktreeconfig"}, e.Name())
	})
	return gitconfig.Format(settings) + "[core]\n\tfsmonitor = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
}

// list names the files and directories in dir. Links are left out, since they could form a cycle.
func (r *Repository) list(dir string) (names []string) {
	f, err := r.Open(dir)
	if err != nil {
		return nil
	}
	defer f.Close()
	entries, _ := f.ReadDir(-1)
	for _, e := range entries {
		if (e.IsDir() || e.Type().IsRegular()) && !strings.HasSuffix(e.Name(), ".lock") {
			names = append(names, e.Name())
		}
	}
	return names
}

// copy copies a file or a directory, if it can be read.
func (r *Repository) copy(from, to string) error {
	in, err := r.Open(from)
	if err != nil {
		return r.Context.Err()
	}
	defer in.Close()
	info, err := in.Stat()
	if err = cmp.Or(err, r.Context.Err(), os.MkdirAll(path.Dir(to), 0o777)); err != nil {
		return err
	}
	if info.IsDir() {
		for _, name := range r.list(from) {
			err = cmp.Or(err, r.copy(from+"/"+name, to+"/"+name))
		}
		return err
	}
	out, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
