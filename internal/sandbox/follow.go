package sandbox

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// follow resolves the symlinks and dots in an absolute path as the kernel
// would, except that the file need not exist. readlink returns a name's
// target, or "" if it is no symlink.
func follow(path string, readlink func(name string) string) (string, error) {
	const maxLinks = 40
	name := "/"
	for links := 0; path != ""; {
		var part string
		part, path, _ = strings.Cut(path, "/")
		next := filepath.Join(name, part)
		target := ""
		if len(next) > len(name) {
			target = readlink(next)
		}
		if target == "" {
			name = next
			continue
		}
		if links++; links > maxLinks {
			return next, &fs.PathError{Op: "resolve", Path: next, Err: syscall.ELOOP}
		}
		if path = target + "/" + path; filepath.IsAbs(target) {
			name = "/"
		}
	}
	return name, nil
}

func readlink(name string) string {
	target, _ := os.Readlink(name)
	return target
}

// realPath follows a path on the host. A loop of symlinks resolves to one of them.
func realPath(path string) string {
	name, _ := follow(path, readlink)
	return name
}

// absolute makes a path from git's files or a user absolute. It cleans
// nothing, since ".." means something else after a symlink.
func absolute(path, dir, home string) string {
	switch {
	case home != "" && (path == "~" || strings.HasPrefix(path, "~/")):
		return home + path[1:]
	case filepath.IsAbs(path):
		return path
	}
	return dir + "/" + path
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func isDir(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

// maxSmall is far more than any file of settings holds.
const maxSmall = 16 << 20

// openRegular opens a file that a command may have made, and so may be a FIFO.
// It returns nil for anything but a readable, regular file.
func openRegular(name string) *os.File {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil
	}
	return f
}

// readSmall returns the start of a regular file, and whether that is all of it.
func readSmall(name string) (string, bool) {
	f := openRegular(name)
	if f == nil {
		return "", false
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxSmall))
	return string(text), err == nil && len(text) < maxSmall
}

// readLine returns the content of a one-line file such as commondir.
func readLine(name string) string {
	text, _ := readSmall(name)
	return strings.TrimRight(text, "\r\n")
}
