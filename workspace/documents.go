package workspace

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Bounds on a search for documents.
const maxDocuments, maxVisited = 500, 5000

// Document is a Markdown file that sets an agent up.
type Document struct {
	// Guidance has its text, in the same bounded and plain form.
	Guidance
	// Problem says why it could not be read.
	Problem string
}

// Documents implements [Workspace].
func (l *Local) Documents(_ context.Context, dirs []string) (found []Document, _ error) {
	top, _ := repositoryOf(l.config.Root, l.config.Root)
	for _, level := range descent(top, l.config.Root) {
		for _, dir := range dirs {
			dir = filepath.Join(level, dir)
			if _, err := os.Lstat(dir); err != nil {
				continue // as for guidance
			} else if f, err := l.open(dir); err == nil { // not even the names in a hidden one are given
				f.Close()
				found = append(found, documents(dir, func(path string) (io.ReadCloser, error) { return l.open(path) })...)
			}
		}
	}
	return found, nil
}

// ReadDocuments reads those under a directory that is in no workspace, such as a user's own.
func ReadDocuments(dir string) []Document {
	return documents(dir, func(path string) (io.ReadCloser, error) {
		return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO would hang the open
	})
}

func documents(dir string, open func(string) (io.ReadCloser, error)) (found []Document) {
	visited := 0
	// The slash follows a link to the directory.
	_ = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		d := Document{Guidance: Guidance{Path: path}}
		switch visited++; {
		case visited > maxVisited || len(found) == maxDocuments:
			found = append(found, Document{Guidance{Path: dir}, fmt.Sprintf("only %d files are read, of its first %d entries; move some away", maxDocuments, maxVisited)})
			return fs.SkipAll
		case err != nil:
			return nil
		case visited > 1 && entry.IsDir() && entry.Name()[0] == '.':
			return fs.SkipDir
		case entry.IsDir() || entry.Name()[0] == '.' || !strings.EqualFold(filepath.Ext(path), ".md"):
			return nil
		}
		f, err := open(path)
		if err == nil {
			d.Guidance, err = ReadGuidance(path, f)
			f.Close()
		}
		if err != nil {
			d.Problem = err.Error()
		}
		found = append(found, d)
		return nil
	})
	return found
}
