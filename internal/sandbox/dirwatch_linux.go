package sandbox

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// inotify is the one instance that all of a process's watches use. The kernel
// allows a user only 128, and a daemon has more sessions than that.
var inotify notifier //nolint:gochecknoglobals // it stands for a limit on the whole process

type notifier struct {
	mu sync.Mutex
	fd int // open while there are watchers
	// watchers has, for each watch descriptor, the name by which each watcher knows its directory.
	watchers map[int32]map[*dirWatch]string
}

// dirWatch learns of new names in directories. It is asked, rather than
// sending events, so that an answer covers all that happened before the question.
// Its fields are guarded by the notifier's lock.
type dirWatch struct {
	ids   []int32
	names []string
	// lossy is set once a directory could not be watched, or a name was dropped.
	lossy bool
}

func newDirWatch() *dirWatch { return &dirWatch{} }

func (w *dirWatch) add(dir string) {
	n := &inotify
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.watchers == nil {
		fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if w.lossy = w.lossy || err != nil; err != nil {
			return
		}
		n.fd, n.watchers = fd, map[int32]map[*dirWatch]string{}
	}
	wd, err := unix.InotifyAddWatch(n.fd, dir, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if w.lossy = w.lossy || errors.Is(err, unix.ENOSPC); err != nil {
		return
	}
	id := int32(wd)
	if n.watchers[id] == nil {
		n.watchers[id] = map[*dirWatch]string{}
	}
	if _, known := n.watchers[id][w]; !known {
		w.ids = append(w.ids, id)
	}
	n.watchers[id][w] = dir
}

// appeared returns the names made since the last call, and whether that is all of them.
func (w *dirWatch) appeared() (names []string, complete bool) {
	if w == nil {
		return nil, false
	}
	inotify.mu.Lock()
	defer inotify.mu.Unlock()
	if inotify.drain(); w.lossy {
		return nil, false
	}
	names, w.names = w.names, nil
	return names, true
}

func (n *notifier) drain() {
	var buf [4096]byte
	for n.watchers != nil {
		size, _ := unix.Read(n.fd, buf[:])
		if size <= 0 {
			return
		}
		for events := buf[:size]; len(events) > 0; {
			id, kind := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			n.deliver(id, kind, unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end]))
			events = events[end:]
		}
	}
}

func (n *notifier) deliver(id int32, kind uint32, name string) {
	const maxUnasked = 4096
	switch {
	case kind&unix.IN_Q_OVERFLOW != 0:
		for _, watchers := range n.watchers {
			for w := range watchers {
				w.lossy = true
			}
		}
	case kind&unix.IN_IGNORED != 0:
		delete(n.watchers, id)
	default:
		for w, dir := range n.watchers[id] {
			if w.lossy = w.lossy || len(w.names) == maxUnasked; !w.lossy {
				w.names = append(w.names, filepath.Join(dir, name))
			}
		}
	}
}

func (w *dirWatch) close() {
	if w == nil {
		return
	}
	n := &inotify
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, id := range w.ids {
		if _, ours := n.watchers[id][w]; !ours {
			continue
		}
		if delete(n.watchers[id], w); len(n.watchers[id]) == 0 {
			delete(n.watchers, id)
			_, _ = unix.InotifyRmWatch(n.fd, uint32(id)) // fails if the directory has gone
		}
	}
	w.ids, w.names, w.lossy = nil, nil, true
	if n.watchers != nil && len(n.watchers) == 0 {
		unix.Close(n.fd)
		n.watchers = nil
	}
}
