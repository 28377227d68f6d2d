// Package snapshot stores versions of files, and the log of what changed them.
package snapshot

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// The limits, in bytes.
const (
	MaxFile    = 32 << 20
	MaxSession = 2 << 30
)

// Sum identifies content. It is git's id for a blob, so a file can be compared
// with what git holds without fetching that.
type Sum [sha1.Size]byte

// SumOf returns the sum of content.
func SumOf(content []byte) Sum {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", len(content))
	h.Write(content)
	return Sum(h.Sum(nil))
}

// Kind says what is at a path. The values are stored.
type Kind uint8

// The kinds. Those after Dir say that something is there, and why no more is known.
const (
	Absent Kind = iota
	File
	Link
	Dir
	Ignored
	Oversize
	Bulk
	Unreadable
	Special
	Full
	Secret
	Repository
)

// Known reports whether a version of this kind can be restored.
func (k Kind) Known() bool { return k <= Dir }

// HasContent reports whether a version of this kind has a sum.
func (k Kind) HasContent() bool { return k == File || k == Link }

// Why explains a kind that is not known.
func (k Kind) Why() string {
	switch k {
	case Ignored:
		return "git ignores it"
	case Oversize:
		return fmt.Sprintf("it is larger than %d MiB", MaxFile>>20)
	case Bulk:
		return "there was too much to copy at once"
	case Special:
		return "it is a pipe, socket or device"
	case Secret:
		return "it holds a model's key or another secret, which is never stored"
	case Repository:
		return "it is a nested repository's own data, which a rewind leaves alone"
	case Full:
		return fmt.Sprintf("the session's snapshots have reached %d GiB", MaxSession>>30)
	}
	return "it could not be read"
}

// Version is what a path holds. The zero value is nothing.
type Version struct {
	Kind Kind
	Mode uint16 // permissions, of a file or a directory
	Sum  Sum    // of a file's bytes or a link's target
}

// Describe returns a version without its sum.
func Describe(st *unix.Stat_t) Version {
	mode := uint16(st.Mode & 0o777)
	switch kind := st.Mode & unix.S_IFMT; {
	case kind == unix.S_IFDIR:
		return Version{Kind: Dir, Mode: mode}
	case kind == unix.S_IFLNK:
		return Version{Kind: Link}
	case kind != unix.S_IFREG:
		return Version{Kind: Special}
	case st.Size > MaxFile:
		return Version{Kind: Oversize}
	}
	return Version{Kind: File, Mode: mode}
}

// Read returns what name holds in the open directory dir, following no link.
// The content is left in buf.
func Read(dir int, name string, buf *bytes.Buffer) Version {
	buf.Reset()
	var st unix.Stat_t
	err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) {
		return Version{}
	}
	v := Describe(&st)
	switch {
	case err != nil:
	case v.Kind == Link:
		target := make([]byte, unix.PathMax)
		var n int
		n, err = unix.Readlinkat(dir, name, target)
		buf.Write(target[:max(n, 0)])
	case v.Kind == File:
		buf.Grow(int(st.Size) + bytes.MinRead)
		err = readFile(dir, name, buf)
	default:
		return v
	}
	switch {
	case err != nil:
		return Version{Kind: Unreadable}
	case buf.Len() > MaxFile:
		return Version{Kind: Oversize}
	}
	v.Sum = SumOf(buf.Bytes())
	return v
}

func readFile(dir int, name string, buf *bytes.Buffer) error {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	f := os.NewFile(uintptr(fd), name)
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return os.ErrInvalid // it was swapped meanwhile
	}
	_, err = buf.ReadFrom(io.LimitReader(f, MaxFile+1))
	return err
}
