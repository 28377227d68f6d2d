package jail

import (
	"errors"
	"runtime"
	"syscall"
	"unsafe"
)

// A jail can share another's network only from inside that one's user namespace,
// which a process with threads cannot enter, and every Go program has threads.
// So this process forks a copy of one thread, which enters both, starts the jail's
// first process as this one's child, and exits. This one only waits.

// rawCall is a system call and its arguments.
type rawCall [6]uintptr

func join() (status int) {
	const (
		version3           = 0x20080522
		capabilities       = 1<<capDacOverride | 1<<capSetPcap | 1<<capSysAdmin
		ambient, raise     = 47, 2
		ownNamespaces      = syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS
		userFile, netFile  = Control + 1, Control + 2
		asSiblingOfTheCopy = syscall.CLONE_PARENT | uintptr(syscall.SIGCHLD)
	)
	argv, _ := syscall.SlicePtrFromStrings([]string{"heddle-jail"})
	env, _ := syscall.SlicePtrFromStrings(append(syscall.Environ(), Marker+"=1"))
	header, sets := &[2]uint32{version3}, &[6]uint32{capabilities, capabilities, capabilities}
	var pinned runtime.Pinner
	defer pinned.Unpin()
	address := func(p unsafe.Pointer) uintptr {
		pinned.Pin(p)
		return uintptr(p)
	}
	errno := inCopy([]rawCall{
		{sysSetns(), userFile, syscall.CLONE_NEWUSER},
		{sysSetns(), netFile, syscall.CLONE_NEWNET},
		{syscall.SYS_CLONE, ownNamespaces | asSiblingOfTheCopy},
		{syscall.SYS_CAPSET, address(unsafe.Pointer(header)), address(unsafe.Pointer(sets))},
		{syscall.SYS_PRCTL, ambient, raise, capDacOverride},
		{syscall.SYS_PRCTL, ambient, raise, capSetPcap},
		{syscall.SYS_PRCTL, ambient, raise, capSysAdmin},
		// The parent is the main thread, which lasts as long as this process.
		{syscall.SYS_PRCTL, syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL)},
		{syscall.SYS_EXECVE, address(cstring("/proc/self/exe")), address(unsafe.Pointer(&argv[0])), address(unsafe.Pointer(&env[0]))},
	})
	syscall.Close(Control)
	for status = int(errno); ; {
		var ended syscall.WaitStatus
		if _, err := syscall.Wait4(-1, &ended, 0, nil); errors.Is(err, syscall.ECHILD) {
			return status
		}
		status = max(status, ended.ExitStatus())
	}
}

const (
	capDacOverride = 1
	capSetPcap     = 8
	capSysAdmin    = 21
)

// inCopy makes calls in a forked copy of the thread, which has no runtime to
// grow its stack. After a clone, only the child goes on.
//
//go:nosplit
//go:norace
func inCopy(calls []rawCall) syscall.Errno {
	pid, _, errno := syscall.RawSyscall6(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return errno
	}
	for i := range calls {
		c := &calls[i]
		if pid, _, errno = syscall.RawSyscall6(c[0], c[1], c[2], c[3], c[4], c[5], 0); errno != 0 || c[0] == syscall.SYS_CLONE && pid != 0 {
			break
		}
	}
	_, _, errno = syscall.RawSyscall6(syscall.SYS_EXIT_GROUP, uintptr(errno), 0, 0, 0, 0, 0)
	return errno
}

func sysSetns() uintptr {
	if runtime.GOARCH == "amd64" {
		return 308
	}
	return 268
}

// shareLoopback returns a listener on a new loopback, and the namespaces to join for it.
func shareLoopback() (fds []int, err error) {
	if err := raiseLoopback(); err != nil {
		return nil, err
	}
	listener, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	fds = []int{listener}
	for _, name := range []string{"user", "net"} {
		fd, err := syscall.Open("/proc/self/ns/"+name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		fds = append(fds, fd)
	}
	return fds, inOrder(
		func() error { return syscall.Bind(listener, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}) },
		func() error { return syscall.Listen(listener, 1024) },
	)
}
