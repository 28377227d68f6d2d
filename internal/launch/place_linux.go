package launch

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func peerUID(socket int) (uint32, error) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return peer.Uid, nil
}

// shortcut gives a directory a short name, until done is called.
func shortcut(dir string) (short string, done func(), err error) {
	open, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprint("/proc/self/fd/", open.Fd()), func() { open.Close() }, nil
}
