package sandbox

import (
	"errors"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// stamp is enough of a file's metadata to tell that it changed. It is zero for a missing file.
type stamp struct {
	inode   uint64
	mode    uint32
	changed int64 // ctime, which no program can set
	blocked bool  // a directory above it cannot be searched
}

func stampOf(name string) stamp {
	var st unix.Stat_t
	if err := unix.Lstat(name, &st); err != nil {
		return stamp{blocked: errors.Is(err, unix.EACCES)}
	}
	return stamp{inode: st.Ino, mode: uint32(st.Mode), changed: st.Ctim.Nano()} //nolint:unconvert // Mode is narrower on macOS
}

func (s stamp) exists() bool    { return s.mode != 0 }
func (s stamp) isDir() bool     { return s.mode&unix.S_IFMT == unix.S_IFDIR }
func (s stamp) isRegular() bool { return s.mode&unix.S_IFMT == unix.S_IFREG }
func (s stamp) isLink() bool    { return s.mode&unix.S_IFMT == unix.S_IFLNK }
func (s stamp) isSocket() bool  { return s.mode&unix.S_IFMT == unix.S_IFSOCK }

// watch remembers the files that a conclusion rests on, so that a few stats
// tell whether it still holds.
type watch struct {
	stamps map[string]stamp
	// unsettled is set if a file changed so lately that a second change might get the same time.
	unsettled bool
}

func newWatch() *watch { return &watch{stamps: map[string]stamp{}} }

// add stamps a file. Call it before reading the file.
func (w *watch) add(name string) stamp {
	const tick = 10 * time.Millisecond
	s := stampOf(name)
	w.stamps[name] = s
	w.unsettled = w.unsettled || time.Since(time.Unix(0, s.changed)).Abs() < tick
	return s
}

// addIdentity notices only a directory's replacement, not changes inside it.
func (w *watch) addIdentity(name string) stamp {
	s := stampOf(name)
	if _, ok := w.stamps[name]; ok || !s.isDir() {
		return w.add(name)
	}
	s.changed = 0
	w.stamps[name] = s
	return s
}

// addThroughParent watches for a missing file by the nearest directory above
// it, so that the many credentials that a user lacks cost one stat together.
func (w *watch) addThroughParent(name string) {
	if _, ok := w.stamps[name]; ok {
		return
	}
	if !stampOf(name).exists() {
		w.addThroughParent(filepath.Dir(name))
		if !stampOf(name).exists() {
			return
		}
	}
	w.add(name)
}

// holds reports whether nothing has changed. A nil watch never holds.
func (w *watch) holds() bool {
	if w == nil || w.unsettled {
		return false
	}
	for name, was := range w.stamps {
		now := stampOf(name)
		if was.changed == 0 {
			now.changed = 0
		}
		if now != was {
			return false
		}
	}
	return true
}
