package undo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

// ErrBehindLink means that one of a path's parents is a link, which is never followed.
var ErrBehindLink = errors.New("one of its parents has become a link")

var errChanged = errors.New("it changed meanwhile")

// Disk is the files as the policy admits them, and their snapshots.
type Disk struct {
	// Admit allows a write to a path itself, even if it is a link. See [snapshot.Change] for granted.
	Admit func(path string, granted bool) (sandbox.Path, error)
	Store *snapshot.Store
	// Whole leaves nothing out of a file's diff, which someone must approve.
	Whole bool
}

// Read returns what a path holds, following no link. orphan is set if its parent is not a directory.
func Read(at sandbox.Path) (v snapshot.Version, content []byte, orphan bool) {
	parent, err := openParent(at)
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
			return v, nil, true
		}
		return snapshot.Version{Kind: snapshot.Unreadable}, nil, false
	}
	defer parent.Close()
	buf := bytes.NewBuffer([]byte{})
	v = snapshot.Read(int(parent.Fd()), filepath.Base(at.Host), buf)
	return v, buf.Bytes(), false
}

func openParent(at sandbox.Path) (*os.File, error) {
	root, err := at.OpenParent(false)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Open(".")
}

func (d Disk) look(name string, granted bool) (now draft, orphan bool, err error) {
	at, err := d.Admit(name, granted)
	if errors.Is(err, ErrBehindLink) {
		return now, true, nil
	} else if err == nil {
		now.Version, now.content, orphan = Read(at)
		now.Version = d.Store.Screen(now.Version, now.content)
	}
	return now, orphan, err
}

// list returns the names in a directory. If it cannot be listed, removing it will say why.
func (d Disk) list(dir snapshot.Change) (names []string) {
	if at, err := d.Admit(dir.Path, dir.Granted); err == nil {
		if f, err := at.Open(); err == nil {
			defer f.Close()
			names, _ = f.Readdirnames(-1)
		}
	}
	return names
}

// same reports whether two names are one file.
func (d Disk) same(a, b string) bool {
	var infos []fs.FileInfo
	for _, name := range []string{a, b} {
		if at, err := d.Admit(name, false); err == nil {
			if info, err := os.Lstat(at.Host); err == nil {
				infos = append(infos, info)
			}
		}
	}
	return len(infos) == 2 && os.SameFile(infos[0], infos[1])
}
