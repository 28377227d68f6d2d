package git

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

const maxIndex = 256 << 20

// Repository lends the content of unchanged files, so that they need not be
// copied. It changes nothing in the repository, and reads none of its settings:
// git is run in an empty one, which only shares the objects.
//
// Everything is read when it is first needed, and a failure means only that
// nothing is lent. It serves one operation.
type Repository struct {
	Context context.Context
	// Root is the workspace. Top returns the top of its repository.
	Root string
	Top  func() string
	// Scratch is a directory for the empty repository.
	Scratch string
	// Open opens a file or directory, if the policy allows.
	Open func(path string) (*os.File, error)
	Find func() (Program, error)

	indexed, checked bool
	entries          []entry
	written          int64 // when the index was
}

// read returns a file's bytes and time of modification, or nothing.
func (r *Repository) read(path string) ([]byte, int64) {
	f, err := r.Open(path)
	if err != nil {
		return nil, 0
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.IsDir() || info.Size() > maxIndex {
		return nil, 0
	}
	content := make([]byte, info.Size())
	n, _ := io.ReadFull(f, content)
	return content[:n], info.ModTime().UnixNano()
}

// dirs returns the work tree's git directory, and the one that it shares with others.
func (r *Repository) dirs() (own, common string) {
	follow := func(dir, file, prefix, otherwise string) string {
		text, _ := r.read(path.Join(dir, file))
		target, ok := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
		if !ok || target == "" {
			return otherwise
		} else if path.IsAbs(target) {
			return target
		}
		return path.Join(dir, target)
	}
	top := r.Top()
	own = follow(top, ".git", "gitdir: ", path.Join(top, ".git"))
	return own, follow(own, "commondir", "", own)
}

// find returns the index of the first entry at or after path.
func (r *Repository) find(path string) (int, bool) {
	if !r.indexed {
		own, _ := r.dirs()
		index, written := r.read(own + "/index")
		r.entries, r.written, r.indexed = parseIndex(index, strings.TrimPrefix(r.Root+"/", r.Top()+"/")), written, true
	}
	return slices.BinarySearchFunc(r.entries, path, func(e entry, path string) int { return strings.Compare(e.path, path) })
}

// Tracks reports whether a file, or any in a directory, is in the index.
func (r *Repository) Tracks(path string) bool {
	_, found := r.find(path)
	i, _ := r.find(path + "/")
	return found || i < len(r.entries) && strings.HasPrefix(r.entries[i].path, path+"/")
}

// Lend returns the sum of a file if git holds those very bytes.
func (r *Repository) Lend(path string, st *unix.Stat_t) (snapshot.Sum, bool) {
	i, found := r.find(path)
	if !found {
		return snapshot.Sum{}, false
	}
	e := &r.entries[i]
	// A file written as late as the index may have changed again within the same tick.
	if !e.regular || !e.merged || max(e.mtime, e.ctime) >= r.written ||
		e.mtime != st.Mtim.Nano() || e.ctime != st.Ctim.Nano() || e.inode != uint32(st.Ino) || int64(e.size) != st.Size {
		return snapshot.Sum{}, false
	}
	if !r.checked {
		r.checked = true
		r.check()
	}
	return e.sum, e.available
}

// check finds the entries whose objects exist and have the file's size. A
// conversion of line endings, or to a pointer for LFS, changes that size.
func (r *Repository) check() {
	if r.converts() {
		return
	}
	sums := make([]snapshot.Sum, len(r.entries))
	for i, e := range r.entries {
		sums[i] = e.sum
	}
	r.Pin()
	_ = r.batch("--batch-check", sums, func(i int, size int64, _ io.Reader) error { // what it did not confirm is copied
		r.entries[i].available = size == int64(r.entries[i].size)
		return nil
	})
}

// converts reports whether attributes name a conversion that may keep a file's size.
func (r *Repository) converts() bool {
	_, common := r.dirs()
	files := []string{common + "/info/attributes"}
	for dir, top := r.Root, r.Top(); len(dir) > len(top); {
		dir = path.Dir(dir)
		files = append(files, path.Join(dir, ".gitattributes"))
	}
	for _, e := range r.entries {
		if path.Base(e.path) == ".gitattributes" {
			files = append(files, path.Join(r.Root, e.path))
		}
	}
	return slices.ContainsFunc(files, func(file string) bool {
		text, _ := r.read(file)
		return slices.ContainsFunc(strings.Fields(string(text)), func(word string) bool {
			return strings.HasPrefix(word, "filter=") && word != "filter=lfs" || strings.HasPrefix(word, "working-tree-encoding=")
		})
	})
}

// Pin links the packs into the empty repository, so that they outlive a command
// that deletes or prunes them. [Unpin] lets them go.
func (r *Repository) Pin() {
	_, common := r.dirs()
	dir, err := r.Open(common + "/objects/pack")
	if err != nil {
		return
	}
	defer dir.Close()
	pins := filepath.Join(r.Scratch, "objects", "pack")
	_ = os.MkdirAll(pins, 0o700) // as below
	entries, _ := dir.ReadDir(-1)
	for _, e := range entries {
		if ext := path.Ext(e.Name()); e.Type().IsRegular() && (ext == ".pack" || ext == ".idx") {
			_ = unix.Linkat(int(dir.Fd()), e.Name(), unix.AT_FDCWD, filepath.Join(pins, e.Name()), 0) // git still lends without it
		}
	}
}

// Unpin empties a [Repository.Scratch], so that an idle session holds on to no pack that git has replaced.
func Unpin(scratch string) error { return os.RemoveAll(filepath.Join(scratch, "objects")) }

// Fetch gives keep the content of each sum that git still has.
func (r *Repository) Fetch(sums []snapshot.Sum, keep func(snapshot.Sum, []byte) error) error {
	return r.batch("--batch", sums, func(i int, size int64, in io.Reader) error {
		if size > snapshot.MaxFile {
			return fmt.Errorf("git's object %x is too large", sums[i])
		}
		content := make([]byte, size+1) // a newline follows
		if _, err := io.ReadFull(in, content); err != nil || snapshot.SumOf(content[:size]) != sums[i] {
			return err
		}
		return keep(sums[i], content[:size])
	})
}

// batch asks git cat-file about sums, and visits those that it has.
func (r *Repository) batch(mode string, sums []snapshot.Sum, visit func(i int, size int64, in io.Reader) error) error {
	program, err := r.Find()
	if err != nil {
		return err
	}
	if err := r.prepare(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.Context)
	defer cancel()
	cmd := program.command(ctx, r.Scratch, "cat-file", mode+"=%(objectsize)", "--buffer")
	cmd.Env = append(cmd.Env, "GIT_DIR="+r.Scratch, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null")
	_, common := r.dirs()
	if objects, err := r.Open(common + "/objects"); err == nil {
		objects.Close()
		cmd.Env = append(cmd.Env, `GIT_ALTERNATE_OBJECT_DIRECTORIES="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(objects.Name())+`"`)
	}
	var ids strings.Builder
	ids.Grow(41 * len(sums))
	for _, sum := range sums {
		ids.WriteString(hex.EncodeToString(sum[:]) + "\n")
	}
	cmd.Stdin = strings.NewReader(ids.String())
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	in := bufio.NewReader(pipe)
	for i := 0; i < len(sums) && err == nil; i++ {
		var line string
		line, err = in.ReadString('\n')
		if size, missing := strconv.ParseInt(strings.TrimSpace(line), 10, 64); err == nil && missing == nil {
			err = visit(i, size, in)
		}
	}
	if err != nil {
		cancel()
	}
	return errors.Join(err, cmd.Wait())
}

// prepare makes the empty repository.
func (r *Repository) prepare() error {
	return errors.Join(
		os.MkdirAll(filepath.Join(r.Scratch, "objects"), 0o700),
		os.MkdirAll(filepath.Join(r.Scratch, "refs"), 0o700),
		os.WriteFile(filepath.Join(r.Scratch, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600))
}
