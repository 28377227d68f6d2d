package tree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

// Cloner copies a directory. It follows no link, and shares no inode with the original.
type Cloner struct {
	// To is empty, and nothing else writes it meanwhile.
	From, To string
	// Store is that of the look. It gets the files that have changed since.
	Store *snapshot.Store
	// Admits is asked about each path that is private to another user.
	Admits func(path string) bool

	storing sync.Mutex
	// latest is the newest time that a copy may bear. Any write is later, so none goes unseen.
	latest unix.Timespec
}

// Clone copies what a first look at From saw. It returns a picture of the copy,
// for [Tree.Recall], and the paths that it left out though git does not ignore them.
func (c *Cloner) Clone(ctx context.Context, seen []snapshot.Entry) (picture []snapshot.Entry, withheld []string, err error) {
	c.latest = unix.NsecToTimespec(time.Now().Add(-2 * time.Second).UnixNano())
	picture = slices.DeleteFunc(seen, func(e snapshot.Entry) bool { return e.Kind == snapshot.Ignored || e.Kind == snapshot.Repository })
	files := map[string][]*snapshot.Entry{".": nil} // by directory
	for i := range picture {
		e := &picture[i]
		siblings, made := files[path.Dir(e.Path)]
		switch {
		case made && (e.Kind.HasContent() || e.Kind == snapshot.Oversize || e.Kind == snapshot.Full):
			files[path.Dir(e.Path)] = append(siblings, e)
		case made && e.Kind == snapshot.Dir && (e.Mode&0o005 == 0o005 || c.Admits(c.From+"/"+e.Path)):
			if files[e.Path] = nil; err == nil {
				err = os.Mkdir(c.To+"/"+e.Path, 0o700)
			}
		default:
			e.Version = snapshot.Version{}
		}
	}
	if err != nil {
		return nil, nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for dir, entries := range files {
		group.Go(func() error { return c.dir(ctx, dir, entries) })
	}
	err = group.Wait()
	for _, e := range slices.Backward(picture) { // a directory is read-only only once it is full
		if e.Kind == snapshot.Absent {
			withheld = append(withheld, e.Path)
		} else if e.Kind == snapshot.Dir && err == nil {
			err = os.Chmod(c.To+"/"+e.Path, fs.FileMode(e.Mode))
		}
	}
	return slices.DeleteFunc(picture, func(e snapshot.Entry) bool { return e.Kind == snapshot.Absent }), withheld, err
}

// dir copies one directory's files, and makes their entries those of the copies.
func (c *Cloner) dir(ctx context.Context, dir string, entries []*snapshot.Entry) error {
	source := path.Join(c.From, dir)
	from, _ := sandbox.Path{Name: source, Host: source}.Open() // without it, its files are unreadable
	defer from.Close()
	to, err := os.Open(path.Join(c.To, dir))
	if err != nil {
		return err
	}
	defer to.Close()
	for _, e := range entries {
		if err := cmp.Or(ctx.Err(), c.entry(int(from.Fd()), int(to.Fd()), e)); err != nil {
			return &fs.PathError{Op: "copy", Path: e.Path, Err: err}
		}
	}
	return nil
}

func (c *Cloner) entry(from, to int, e *snapshot.Entry) (err error) {
	name, saw := path.Base(e.Path), e.Stat
	var buf bytes.Buffer
	var st unix.Stat_t
	if e.Kind == snapshot.Link {
		if e.Version = snapshot.Read(from, name, &buf); e.Kind != snapshot.Link {
			e.Version = snapshot.Version{}
			return nil
		}
		e.Stat = 0
		return cmp.Or(unix.Symlinkat(buf.String(), to, name), c.keep(to, e, buf.Bytes()))
	}
	fd, err := unix.Openat(from, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		e.Version = snapshot.Version{}
		return nil //nolint:nilerr // it has gone, or cannot be read
	}
	in := os.NewFile(uintptr(fd), name)
	defer in.Close()
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Mode&0o004 == 0 && !c.Admits(c.From+"/"+e.Path) {
		e.Version = snapshot.Version{}
		return nil
	}
	if err := cmp.Or(c.file(in, &st, to, name), unix.Fstat(fd, &st)); err != nil {
		return err
	}
	unchanged := statOf(&st) == saw
	if err := unix.Fstatat(to, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if e.Stat = statOf(&st); unchanged {
		return nil
	}
	e.Version = snapshot.Read(to, name, &buf)
	return c.keep(to, e, buf.Bytes())
}

// file makes a copy that shares its blocks, where the file system can. It keeps the time, which builds go by.
func (c *Cloner) file(in *os.File, st *unix.Stat_t, to int, name string) error {
	if !cloneFile(in, to, name) {
		fd, err := unix.Openat(to, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return err
		}
		out := os.NewFile(uintptr(fd), name)
		_, err = out.ReadFrom(io.LimitReader(in, st.Size))
		if err := errors.Join(err, out.Chmod(fs.FileMode(st.Mode&0o777)), out.Close()); err != nil {
			return err
		}
	}
	when := st.Mtim
	if when.Nano() > c.latest.Nano() {
		when = c.latest
	}
	return unix.UtimesNanoAt(to, name, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
}

// keep stores what a copy holds, or removes one that holds a secret.
func (c *Cloner) keep(to int, e *snapshot.Entry, content []byte) (err error) {
	c.storing.Lock()
	defer c.storing.Unlock()
	if e.Version, err = c.Store.Keep(e.Version, content); e.Kind == snapshot.Secret {
		e.Version = snapshot.Version{}
		return unix.Unlinkat(to, path.Base(e.Path), 0)
	}
	return err
}
