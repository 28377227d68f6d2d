package replace

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func openUnnamed(dir int, mode uint32) (int, error) {
	if err := unix.Access("/proc/self/fd", unix.X_OK); err != nil {
		return -1, err
	}
	return unix.Openat(dir, ".", unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, mode)
}

func linkUnnamed(file *os.File, dir int, name string) error {
	return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(file.Fd())), dir, name, unix.AT_SYMLINK_FOLLOW)
}
