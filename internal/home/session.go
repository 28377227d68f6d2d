package home

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ErrNoSession means that no session has the id that was asked for.
var ErrNoSession = errors.New("no such session")

// Session is a session's directory, which holds all that belongs to it.
type Session struct {
	ID  string
	Dir string
	// Updated is when the session was last written to.
	Updated time.Time
}

// File is the session's database.
func (s Session) File() string { return filepath.Join(s.Dir, "session.db") }

// Blobs holds output that was too long to show the model.
func (s Session) Blobs() string { return filepath.Join(s.Dir, "blobs") }

// NewSession chooses the place of a new session, and creates nothing.
func (d Dir) NewSession(root string) Session {
	id := strings.ToLower(rand.Text()[:10])
	return Session{ID: id, Dir: d.Path("workspaces", workspaceKey(root), "sessions", id)}
}

// Create makes the session's directory, such that it outlasts a power cut.
func (d Dir) Create(s Session) error {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return d.Unwritable(err)
	}
	for dir := s.Dir; dir != string(d); {
		dir = filepath.Dir(dir)
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Sessions lists the sessions of a workspace, or of all if root is "", latest first.
func (d Dir) Sessions(root string) ([]Session, error) { return d.sessions(root, "") }

// Session finds a session by its id, or by a start of it that no other shares.
func (d Dir) Session(id string) (Session, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	found, err := d.sessions("", id)
	switch {
	case err != nil:
		return Session{}, err
	case len(found) == 0 || id == "":
		return Session{}, fmt.Errorf("%w: %q; `heddle sessions list` shows them", ErrNoSession, id)
	case len(found) > 1:
		return Session{}, fmt.Errorf("%w: %d ids start with %q; give more of it", ErrNoSession, len(found), id)
	}
	return found[0], nil
}

func (d Dir) sessions(root, prefix string) ([]Session, error) {
	workspaces := []string{workspaceKey(root)}
	if root == "" {
		var err error
		if workspaces, err = names(d.Path("workspaces")); err != nil {
			return nil, err
		}
	}
	var all []Session
	for _, w := range workspaces {
		ids, err := names(d.Path("workspaces", w, "sessions"))
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if s := (Session{ID: id, Dir: d.Path("workspaces", w, "sessions", id)}); strings.HasPrefix(id, prefix) && s.stat() {
				all = append(all, s)
			}
		}
	}
	slices.SortFunc(all, func(a, b Session) int { return b.Updated.Compare(a.Updated) })
	return all, nil
}

// stat sets Updated, and reports whether the session has been written to at all.
func (s *Session) stat() bool {
	for _, path := range []string{s.File(), s.File() + "-wal"} {
		// A reader leaves an empty log behind, which is no sign of use.
		if info, err := os.Stat(path); err == nil && info.Size() > 0 && info.ModTime().After(s.Updated) {
			s.Updated = info.ModTime()
		}
	}
	return !s.Updated.IsZero()
}

// names lists the directories in dir, which may be missing.
func names(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, e := range entries {
		if e.IsDir() {
			dirs = append(dirs, e.Name())
		}
	}
	return dirs, err
}
