// Package erase removes directories that commands have written in.
package erase

import (
	"io/fs"
	"os"
	"path/filepath"
)

// All is [os.RemoveAll], also for read-only directories such as those of Go's modules.
func All(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second try reports what matters
		}
		return nil
	})
	return os.RemoveAll(dir)
}
