package jail

import (
	"errors"
	"syscall"
	"unsafe"
)

// System calls too new for package syscall. They share their numbers on all
// the architectures that the jail supports.
const (
	sysOpenTree         = 428
	sysMoveMount        = 429
	sysFsopen           = 430
	sysFsconfig         = 431
	sysFsmount          = 432
	sysCloseRange       = 436
	sysOpenat2          = 437
	sysMountSetattr     = 442
	sysLandlockCreate   = 444
	sysLandlockAddRule  = 445
	sysLandlockRestrict = 446
)

const (
	oPath       = 0x200000
	atEmptyPath = 0x1000
	atRecursive = 0x8000

	attrReadOnly = 0x1
	attrNoSuid   = 0x2
	attrNoDev    = 0x4
	attrNoExec   = 0x8

	rlimitNproc = 6
	rlimitLocks = 10
)

// failure says which step went wrong.
type failure struct {
	step string
	err  error
}

func (f *failure) Error() string { return f.step + ": " + f.err.Error() }
func (f *failure) Unwrap() error { return f.err }

func during(step string, err error) error {
	if err == nil {
		return nil
	}
	return &failure{step, err}
}

func replyFor(err error) *Reply {
	var reply Reply
	if f, ok := errors.AsType[*failure](err); ok {
		errno, _ := errors.AsType[syscall.Errno](err)
		reply.Failed, reply.Errno = f.step, uint32(errno)
	}
	return &reply
}

// call makes a system call with up to six arguments.
//
//go:uintptrescapes
func call(trap uintptr, args ...uintptr) (int, error) {
	var a [6]uintptr
	copy(a[:], args)
	r, _, errno := syscall.Syscall6(trap, a[0], a[1], a[2], a[3], a[4], a[5])
	if errno != 0 {
		return -1, errno
	}
	return int(r), nil
}

func cstring(s string) unsafe.Pointer { return unsafe.Pointer(&append([]byte(s), 0)[0]) }

func prctl(option, arg uintptr) error {
	_, err := call(syscall.SYS_PRCTL, option, arg)
	return err
}

// locate opens a handle on an absolute path, or on the symlink that it names.
// It passes through no symlink, since commands control some of the directories.
func locate(path string) (int, error) {
	const noSymlinks = 0x04
	how := struct{ flags, mode, resolve uint64 }{flags: oPath | syscall.O_NOFOLLOW | syscall.O_CLOEXEC, resolve: noSymlinks}
	return call(sysOpenat2, 0, uintptr(cstring(path)), uintptr(unsafe.Pointer(&how)), unsafe.Sizeof(how))
}

func isDir(fd int) bool {
	var st syscall.Stat_t
	return syscall.Fstat(fd, &st) == nil && st.Mode&syscall.S_IFMT == syscall.S_IFDIR
}

// cloneTree returns a detached copy of the mounts at path, with attrs added.
func cloneTree(path string, attrs uint64) (int, error) {
	const clone = 1
	at, err := locate(path)
	if err != nil {
		return -1, err
	}
	defer syscall.Close(at)
	tree, err := call(sysOpenTree, uintptr(at), uintptr(cstring("")), clone|syscall.O_CLOEXEC|atEmptyPath|atRecursive)
	if err != nil {
		return -1, err
	}
	if err := setAttrs(tree, attrs, atRecursive); err != nil {
		syscall.Close(tree)
		return -1, err
	}
	return tree, nil
}

func setAttrs(tree int, attrs uint64, flags uintptr) error {
	attr := struct{ set, clear, propagation, userns uint64 }{set: attrs}
	_, err := call(sysMountSetattr, uintptr(tree), uintptr(cstring("")), atEmptyPath|flags, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr))
	return err
}

// newTree returns a new, detached file system. Options are keys and values in turn.
func newTree(fstype string, attrs uintptr, options ...string) (int, error) {
	const cloexec, setString, create = 1, 1, 6
	fs, err := call(sysFsopen, uintptr(cstring(fstype)), cloexec)
	if err != nil {
		return -1, err
	}
	defer syscall.Close(fs)
	for ; len(options) > 0; options = options[2:] {
		if _, err := call(sysFsconfig, uintptr(fs), setString, uintptr(cstring(options[0])), uintptr(cstring(options[1]))); err != nil {
			return -1, err
		}
	}
	if _, err := call(sysFsconfig, uintptr(fs), create); err != nil {
		return -1, err
	}
	return call(sysFsmount, uintptr(fs), cloexec, attrs)
}

func attach(tree, at int) error {
	const bothByDescriptor = 0x04 | 0x40
	_, err := call(sysMoveMount, uintptr(tree), uintptr(cstring("")), uintptr(at), uintptr(cstring("")), bothByDescriptor)
	return err
}

func writeFile(path, text string) error {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	_, err = syscall.Write(fd, []byte(text))
	return err
}
