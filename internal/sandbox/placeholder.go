package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/record"
)

// placeholders are the files and directories made so that a jail has something
// to mount, outermost first.
type placeholders []placeholder

type placeholder struct {
	name  string
	inode uint64
}

// prepare fits terms to a command: a jail can open only what exists, and goes on
// showing that file if another takes its name. The notices are for a command that fails.
func (t *terms) prepare(r *rules, base view, script string) (made placeholders, notices []string) {
	var granted []record.Right
	for _, right := range t.granted {
		name, dir := right.Target, filepath.Dir(right.Target)
		write := right.Kind == record.RightWrite && !t.readOnly
		inPlace := write && r.onHost(dir) == writable && base.onHost(name) == writable
		if write && !inPlace && !exists(name) {
			file, kind := looksLikeFile(name, script), "directory"
			if file {
				kind = "file"
			}
			outcome := "so it was made as an empty " + kind + ". If that is wrong, use the right to its directory."
			if err := made.create(name, file); err != nil {
				outcome = "and it could not be made: " + err.Error()
			}
			if strings.Contains(script, filepath.Base(name)) {
				notices = append(notices, "The sandbox can open "+name+" only if it exists, "+outcome)
			}
		}
		if !inPlace {
			t.mounted += fmt.Sprintln(stampOf(name).inode)
		}
		if inPlace || exists(name) {
			granted = append(granted, right)
		}
	}
	t.granted = granted
	return made, notices
}

// looksLikeFile guesses, as a right does not say whether its path will be a directory.
func looksLikeFile(name, script string) bool {
	base := filepath.Base(name)
	if strings.Contains(script, base+"/") {
		return false
	}
	command := func(start string) bool {
		return regexp.MustCompile(start + regexp.QuoteMeta(base) + `($|[\s"';&|)])`).MatchString(script)
	}
	return !command(`\b(mkdir|clone|cd|venv)\b[^;&|>\n]*`) &&
		(strings.Contains(base[1:], ".") || filepath.Base(filepath.Dir(name)) == "hooks" || command(`(>\s*[^\s;&|]*|\b(touch|tee)\b[^;&|\n]*)`))
}

func (ps *placeholders) create(name string, file bool) error {
	if dir := filepath.Dir(name); !exists(dir) {
		if err := ps.create(dir, false); err != nil {
			return err
		}
	}
	if err := makeEmpty(name, file, 0o777); err != nil {
		return err
	}
	*ps = append(*ps, placeholder{name, stampOf(name).inode})
	return nil
}

func makeEmpty(name string, file bool, mode os.FileMode) error {
	parent, err := Path{name, name}.OpenParent(true)
	if err != nil {
		return err
	}
	defer parent.Close()
	if !file {
		return parent.Mkdir(filepath.Base(name), mode)
	}
	f, err := parent.OpenFile(filepath.Base(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode&^0o111)
	if err != nil {
		return err
	}
	return f.Close()
}

// remove takes away those that are still empty and not wanted.
func (ps placeholders) remove(wanted func(name string) bool) {
	for _, p := range slices.Backward(ps) {
		if !wanted(p.name) && stampOf(p.name).inode == p.inode {
			removeEmpty(p.name)
		}
	}
}

func removeEmpty(name string) {
	parent, err := Path{name, name}.OpenParent(false)
	if err != nil {
		return
	}
	defer parent.Close()
	if info, err := parent.Lstat(filepath.Base(name)); err == nil && (info.IsDir() || info.Size() == 0) {
		_ = parent.Remove(filepath.Base(name)) // a directory that is not empty stays
	}
}

// markMountPoints makes the mount points for parts of the host's /tmp. They lie in
// the private one, which other jails share, so their mode keeps them from passing for empty files.
func (p *policy) markMountPoints(base view) (unmark func()) {
	var marked []string
	for _, right := range p.granted {
		at := base.at(right.Target)
		if name := at.hostOf(right.Target); at.grant == writable && name != right.Target && makeEmpty(name, !isDir(right.Target), 0) == nil {
			marked = append(marked, name)
		}
	}
	return func() {
		for _, name := range marked {
			removeEmpty(name)
		}
	}
}

// onlyInHostsTemp reports whether the host's /tmp has a name that the private one lacks.
func (v view) onlyInHostsTemp(name string) bool {
	at := v.at(name)
	if at.name != tempDir || at.host == at.name {
		return false
	}
	return stampOf(at.hostOf(name)).mode&0o777 == 0 && exists(name)
}
