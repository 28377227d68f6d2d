package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Path is a file that the policy has admitted.
type Path struct {
	// Name is the file as a command would name it, with symlinks resolved.
	Name string
	// Host is where Heddle's own process finds it.
	Host string
}

// Open opens the file for reading. It never blocks on a FIFO, and it follows no
// symlink, so a command that swaps one in after Resolve gains nothing.
func (p Path) Open() (*os.File, error) {
	dir, err := openDir(filepath.Dir(p.Host), false)
	if err != nil {
		return nil, p.failed(err)
	}
	defer unix.Close(dir)
	fd, err := unix.Openat(dir, filepath.Base(p.Host), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, p.failed(err)
	}
	return os.NewFile(uintptr(fd), p.Name), nil
}

// OpenParent opens the directory that holds the file, following no symlink.
// With create, it makes the directories that are missing.
func (p Path) OpenParent(create bool) (*os.Root, error) {
	parent := filepath.Dir(p.Host)
	fd, err := openDir(parent, create)
	if err != nil {
		return nil, p.failed(err)
	}
	dir := os.NewFile(uintptr(fd), parent)
	defer dir.Close()

	// A Root can only be opened by name, so check that the name still led to the same place.
	root, err := os.OpenRoot(parent + "/.")
	if err != nil {
		return nil, err
	}
	want, err1 := dir.Stat()
	got, err2 := root.Stat(".")
	if err1 != nil || err2 != nil || !os.SameFile(want, got) {
		root.Close()
		return nil, p.failed(errors.New("its directory was replaced meanwhile; try again"))
	}
	return root, nil
}

func (p Path) failed(err error) error {
	return &fs.PathError{Op: "open", Path: p.Name, Err: err}
}

// openDir descends to an absolute directory one step at a time, through no symlink.
func openDir(dir string, create bool) (int, error) {
	const flags = searchOnly | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Open("/", flags, 0)
	for part := range strings.SplitSeq(dir, "/") {
		if err != nil || part == "" {
			continue
		}
		parent := fd
		fd, err = unix.Openat(parent, part, flags, 0)
		if create && errors.Is(err, unix.ENOENT) {
			if err = unix.Mkdirat(parent, part, 0o777); err == nil || errors.Is(err, unix.EEXIST) {
				fd, err = unix.Openat(parent, part, flags, 0)
			}
		}
		unix.Close(parent)
	}
	return fd, err
}
