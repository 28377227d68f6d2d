package sandbox

import (
	"encoding/binary"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// dirWatch learns of new names in directories. It is asked, rather than
// sending events, so that an answer covers all that happened before the question.
type dirWatch struct {
	fd   int // zero until a directory is added
	dirs map[int32]string
	// lossy is set once a directory could not be watched.
	lossy bool
}

func newDirWatch() *dirWatch { return &dirWatch{dirs: map[int32]string{}} }

func (w *dirWatch) add(dir string) {
	if w.fd == 0 {
		w.fd, _ = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC) // a failure shows below
	}
	id, err := unix.InotifyAddWatch(w.fd, dir, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if err == nil {
		w.dirs[int32(id)] = dir
	}
	w.lossy = w.lossy || w.fd < 0 || errors.Is(err, unix.ENOSPC)
}

// appeared returns the names made since the last call, and whether that is all of them.
func (w *dirWatch) appeared() (names []string, complete bool) {
	if w == nil || w.lossy {
		return nil, false
	}
	var buf [4096]byte
	for w.fd > 0 {
		n, _ := unix.Read(w.fd, buf[:])
		if n <= 0 {
			break
		}
		for events := buf[:n]; len(events) > 0; {
			id, kind := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			switch {
			case kind&unix.IN_Q_OVERFLOW != 0:
				return nil, false
			case kind&unix.IN_IGNORED != 0:
				delete(w.dirs, id)
			default:
				names = append(names, filepath.Join(w.dirs[id], unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])))
			}
			events = events[end:]
		}
	}
	return names, true
}

func (w *dirWatch) close() {
	if w != nil && w.fd > 0 {
		unix.Close(w.fd)
		w.fd, w.lossy = -1, true
	}
}
