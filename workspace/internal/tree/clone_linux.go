package tree

import (
	"os"

	"golang.org/x/sys/unix"
)

// cloneFile leaves it to [os.File.ReadFrom], whose system call shares blocks wherever that is possible.
func cloneFile(*os.File, int, string) bool { return false }

// Flush puts on disk all that has been written under dir, at far less than a sync for each file.
func Flush(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}
