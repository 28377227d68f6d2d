package tree

import (
	"encoding/binary"
	"strconv"

	"golang.org/x/sys/unix"
)

const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_EXCL_UNLINK

// watcher marks the entries that change. It is asked, rather than sending
// events, so that an answer covers all that happened before the question.
// A directory that it cannot watch is listed at every look instead. It may be nil.
type watcher struct {
	fd   int // negative if the user has no instance left
	dirs map[int32]*dir
	buf  [4096]byte
}

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		fd = -1
	}
	return &watcher{fd: fd, dirs: map[int32]*dir{}}
}

// add watches d, which is open as fd.
func (w *watcher) add(d *dir, fd int) {
	if w == nil || w.fd < 0 {
		return
	}
	id, err := unix.InotifyAddWatch(w.fd, "/proc/self/fd/"+strconv.Itoa(fd), events)
	if int32(id) != d.watch {
		w.remove(d)
	}
	if err != nil {
		return
	}
	if moved := w.dirs[int32(id)]; moved != nil && moved != d {
		moved.watch = 0
		moved.parent.mark(moved.name)
	}
	d.watch, w.dirs[int32(id)] = int32(id), d
}

func (w *watcher) remove(d *dir) {
	if d.watch != 0 {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(d.watch)) // it may have gone with its directory
		delete(w.dirs, d.watch)
		d.watch = 0
	}
}

// drain marks what has changed, and reports false if some of that was lost.
func (w *watcher) drain() (complete bool) {
	complete = true
	for w != nil && w.fd >= 0 {
		n, err := unix.Read(w.fd, w.buf[:])
		if err != nil {
			return complete && err == unix.EAGAIN
		}
		for queue := w.buf[:n]; len(queue) > 0; {
			id, kind := int32(binary.NativeEndian.Uint32(queue)), binary.NativeEndian.Uint32(queue[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(queue[12:])
			switch d, name := w.dirs[id], unix.ByteSliceToString(queue[unix.SizeofInotifyEvent:end]); {
			case kind&unix.IN_Q_OVERFLOW != 0:
				complete = false
			case d == nil:
			case kind&unix.IN_IGNORED != 0:
				w.remove(d)
				d.parent.mark(d.name)
			case name != "":
				d.mark(name)
			}
			queue = queue[end:]
		}
		if n < len(w.buf)-unix.SizeofInotifyEvent-unix.NAME_MAX-1 {
			break // the queue was empty; a busy writer must not keep us here
		}
	}
	return complete
}

func (w *watcher) close() {
	if w != nil && w.fd >= 0 {
		go unix.Close(w.fd) // the kernel takes milliseconds over it
		w.fd = -1
	}
}
