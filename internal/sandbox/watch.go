package sandbox

import (
	"errors"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is how far a file's time may lag behind the clock.
const clockTick = 10 * time.Millisecond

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
func (w *watch) add(name string) stamp { return w.keep(name, stampOf(name)) }

func (w *watch) keep(name string, s stamp) stamp {
	w.stamps[name] = s
	w.unsettled = w.unsettled || time.Since(time.Unix(0, s.changed)).Abs() < clockTick
	return s
}

// addIdentity notices only a directory's replacement, not changes inside it.
func (w *watch) addIdentity(name string) {
	s := stampOf(name)
	if s.isDir() && w.stamps[name].changed == 0 {
		s.changed = 0
	}
	w.keep(name, s)
}

// addAll watches many paths and returns them resolved. A missing file is
// watched through the nearest directory above it, so the many credentials that
// a user lacks cost one stat together.
func (w *watch) addAll(paths []string) []string {
	seen := map[string]stamp{"/": stampOf("/")}
	look := func(name string) string {
		file, ok := seen[name]
		if dir := filepath.Dir(name); !ok && seen[dir].exists() {
			if file = stampOf(name); !file.exists() {
				w.keep(dir, seen[dir])
			}
			seen[name] = file
		}
		if !file.isLink() {
			return ""
		}
		w.keep(name, file)
		return readlink(name)
	}
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i], _ = follow(path, look)
		if file := seen[names[i]]; file.exists() {
			w.keep(names[i], file)
		}
	}
	return names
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
