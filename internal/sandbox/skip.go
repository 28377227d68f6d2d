package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// skipper makes git pass over the tracked files that commands cannot see, which
// it would take for changed. Git's one way to say so is the skip-worktree mark in
// the index. The user's git obeys that too, so it stays only while commands run.
//
// Each mark is first noted in skippedDir. Sessions with a command running share
// a lock, and the last of them clears all that is noted, even by one that was killed.
type skipper struct {
	*policy
	mu      sync.Mutex
	running int
	closed  bool
	git     jailedGit
	lock    *flock.Flock
	// untracked remembers the work trees that need no marks.
	untracked map[string]lookedAt
}

// lookedAt is the hidden names that an index was searched for.
type lookedAt struct {
	index *watch
	names []string
}

// begin marks the files for a command. If that fails, git refuses to add
// them, and Explain says why.
func (s *skipper) begin(git jailedGit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running++; s.closed || s.Disabled {
		return
	}
	s.git = git
	r := git.process.rules
	for tree, gitDir := range r.workTrees {
		names, last := r.concealedIn(tree), s.untracked[tree]
		if len(names) == 0 || slices.Equal(names, last.names) && last.index.holds() || s.share() != nil {
			continue
		}
		index := newWatch()
		index.add(gitDir + "/index")
		plain, marked, err := git.tracked(tree, names)
		if err == nil && len(plain)+len(marked) == 0 {
			s.untracked[tree] = lookedAt{index, names}
		}
		// A mount may reveal part of a hidden directory.
		plain = slices.DeleteFunc(plain, func(path string) bool { return !r.at(filepath.Join(tree, path)).concealed() })
		if len(plain) > 0 && s.note(tree, plain) == nil {
			_ = git.mark(tree, "--skip-worktree", plain)
		}
	}
}

func (s *skipper) share() error {
	if s.lock == nil {
		s.lock = flock.New(s.Private + skippedDir + ".lock")
	}
	return s.lock.RLock()
}

func (s *skipper) note(tree string, paths []string) error {
	dir := s.Private + skippedDir
	return cmp.Or(os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/"+rand.Text(), []byte(tree+"\x00"+strings.Join(paths, "\x00")), 0o600))
}

// end follows each begin, and returns what the user must hear.
func (s *skipper) end() (notices []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running--; s.running == 0 {
		if err := s.clear(); err != nil {
			return []string{err.Error()}
		}
	}
	return nil
}

// close clears the marks of running commands, while there is still a jail to do it in.
func (s *skipper) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running > 0 {
		err = s.clear()
	}
	s.closed = true
	return err
}

func (s *skipper) clear() error {
	if s.lock != nil {
		_ = s.lock.Unlock() // at worst the next command clears the marks
	}
	dir := s.Private + skippedDir
	if s.closed || s.Disabled || !exists(dir) {
		return nil
	}
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	if alone, err := lock.TryLock(); !alone {
		return err
	}
	notes, err := os.ReadDir(dir)
	for _, note := range notes {
		err = errors.Join(err, s.unmark(dir+"/"+note.Name()))
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func (s *skipper) unmark(note string) error {
	text, err := os.ReadFile(note)
	if err != nil {
		return err
	}
	fields := strings.Split(string(text), "\x00")
	tree, paths := fields[0], fields[1:]
	if len(paths) > 0 && exists(tree+"/.git") && s.git.mark(tree, "--no-skip-worktree", paths) != nil {
		// Git changes nothing if one of them has left the index.
		var marked []string
		slices.Sort(paths)
		_, marked, err = s.git.tracked(tree, nil)
		marked = slices.DeleteFunc(marked, func(path string) bool { _, ours := slices.BinarySearch(paths, path); return !ours })
		if err == nil && len(marked) > 0 {
			err = s.git.mark(tree, "--no-skip-worktree", marked)
		}
	}
	if err != nil {
		return fmt.Errorf("the sandbox could not take git's skip-worktree mark off hidden files in %q, such as %q, so git overlooks changes to them until a later command can: %w", tree, paths[0], err)
	}
	return os.Remove(note)
}

// concealedIn lists the places in a work tree whose real content commands cannot see.
func (r *rules) concealedIn(tree string) (names []string) {
	for _, p := range r.places {
		if p.concealed() && p.name != tree && within(p.name, tree) && !within(p.name, tree+"/.git") {
			names = append(names, strings.TrimPrefix(p.name[len(tree):], "/"))
		}
	}
	slices.Sort(names)
	return names
}

func (r *rules) concealsInWorkTree() bool {
	for tree := range r.workTrees {
		if len(r.concealedIn(tree)) > 0 {
			return true
		}
	}
	return false
}

// jailedGit runs git as a command would, since it reads files that commands write.
type jailedGit struct {
	runner  runner
	process process
}

// tracked returns the index's files at or under names, or all of them, by whether they are marked.
func (g jailedGit) tracked(tree string, names []string) (plain, marked []string, err error) {
	out, err := g.run(tree, "", append([]string{"ls-files", "-tz", "--"}, names...)...)
	for entry := range strings.SplitSeq(out, "\x00") {
		switch tag, path, _ := strings.Cut(entry, " "); tag {
		case "H":
			plain = append(plain, path)
		case "S":
			marked = append(marked, path)
		}
	}
	return plain, marked, err
}

// mark waits a little for the index, which the user's editor may have locked.
func (g jailedGit) mark(tree, flag string, paths []string) error {
	const lastPause = 80 * time.Millisecond
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		_, err := g.run(tree, strings.Join(paths, "\x00"), "update-index", flag, "-z", "--stdin")
		if err == nil || pause > lastPause || !strings.Contains(err.Error(), "index.lock") {
			return err
		}
		time.Sleep(pause)
	}
}

func (g jailedGit) run(tree, input string, args ...string) (string, error) {
	// Not the command's context: an interrupt must not leave the marks behind.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	stdin, w, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer stdin.Close()
	go func() {
		defer w.Close()
		_, _ = w.WriteString(input) // if git has died, its outcome says so
	}()
	var out, complaint strings.Builder
	streams, err := connect(Command{Stdin: stdin, Output: &out, Stderr: &complaint})
	if err != nil {
		return "", err
	}
	p := g.process
	p.argv = append([]string{"git", "--literal-pathspecs", "-c", "core.hooksPath=" + os.DevNull}, args...)
	p.dir, p.stdio = tree, streams.child
	o, err := g.runner.run(ctx, p)
	if err = cmp.Or(err, streams.finish()); err == nil && o.status != 0 {
		first, _, _ := strings.Cut(complaint.String(), "\n")
		err = fmt.Errorf("git %s: %q", args[0], first)
	}
	return out.String(), err
}
