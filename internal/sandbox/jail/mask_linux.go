package jail

import (
	"errors"
	"runtime"
	"syscall"
	"unsafe"
)

// masks remembers what was mounted over each path. The kernel drops such a
// mount when the host removes the file or renames another over it.
type masks struct {
	made map[string]mask
	// pending could not be made. No command starts until they are, or are not needed.
	pending []Mount
}

type mask struct {
	Mount
	id uint64
}

func (ms *masks) apply(wanted []Mount) error {
	if ms.made == nil {
		ms.made = map[string]mask{}
	}
	for ms.pending = append(ms.pending, wanted...); len(ms.pending) > 0; ms.pending = ms.pending[1:] {
		m := ms.pending[0]
		if err := ms.cover(m); err != nil && !outOfReach(err) {
			return during("protect "+m.Target, err)
		}
	}
	return nil
}

// outOfReach reports whether err means that the file is not there for a command either.
func outOfReach(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.ENOENT || errno == syscall.ENOTDIR || errno == syscall.ELOOP || errno == syscall.EACCES
}

func (ms *masks) cover(m Mount) error {
	at, err := locate(m.Target)
	if err != nil {
		return err
	}
	defer syscall.Close(at)
	id, err := mountID(at)
	if err != nil {
		return err
	}
	if id != 0 && ms.made[m.Target] == (mask{m, id}) {
		return nil
	}
	tree, err := m.tree(isDir(at))
	if err != nil {
		return err
	}
	defer syscall.Close(tree)
	if err := attach(tree, at); err != nil {
		return err
	}
	id, err = mountID(tree)
	ms.made[m.Target] = mask{m, id}
	return err
}

// mountID identifies the mount whose root a descriptor is, or else is zero. The
// mount that it merely lies on will not do: that may have a dropped mask's id by now.
func mountID(fd int) (uint64, error) {
	const wantMountID, mountIDWord = 0x1000, 18
	const isMountRoot, attributesWord = 0x2000, 1
	var statx [32]uint64
	_, err := call(sysStatx(), uintptr(fd), uintptr(cstring("")), atEmptyPath, wantMountID, uintptr(unsafe.Pointer(&statx)))
	if statx[attributesWord]&isMountRoot == 0 {
		return 0, err
	}
	return statx[mountIDWord], err
}

func sysStatx() uintptr {
	if runtime.GOARCH == "amd64" {
		return 332
	}
	return 291
}
