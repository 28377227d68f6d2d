package tree

import (
	"os"

	"golang.org/x/sys/unix"
)

func cloneFile(in *os.File, to int, name string) bool {
	return unix.Fclonefileat(int(in.Fd()), to, name, unix.CLONE_NOOWNERCOPY) == nil
}

// Flush puts on disk all that has been written under dir, at far less than a sync for each file.
func Flush(string) error { return unix.Sync() }
