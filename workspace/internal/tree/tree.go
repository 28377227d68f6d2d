// Package tree keeps a picture of a directory's files, and says what has changed since its last look.
package tree

import (
	"context"
	"iter"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-agent/heddle/workspace/internal/gitignore"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

// Limits bounds one look.
type Limits struct {
	// Bytes and Files bound what is copied. A new directory that alone exceeds either is left out whole.
	Bytes int64
	Files int
	// Time is when it stops entering new directories and copying.
	Time time.Duration
	// OwnBytes and OwnFiles are how much is copied before git is asked to lend.
	OwnBytes int64
	OwnFiles int
	// Watch is the work, in files, above which watching beats walking.
	Watch int
}

// DefaultLimits returns the limits that the manual states.
func DefaultLimits() Limits {
	return Limits{Bytes: 128 << 20, Files: 100_000, Time: 10 * time.Second, OwnBytes: 1 << 20, OwnFiles: 250, Watch: 100}
}

// Config says what a tree covers. Its functions take absolute paths.
type Config struct {
	Root   string
	Limits Limits
	// Hidden paths are never opened or recorded.
	Hidden func(path string) bool
	// Inherited returns the rules from above the root, and Repository those that a repository starts with.
	Inherited  func() gitignore.Rules
	Repository func(top string) gitignore.Rules
}

// Git is what the repository knows, by paths relative to the root.
type Git interface {
	// Tracks reports whether a file, or any in a directory, is in the index.
	Tracks(path string) bool
	// Lend returns the sum of a file if git holds those very bytes.
	Lend(path string, st *unix.Stat_t) (snapshot.Sum, bool)
}

// Tree is the picture. It is not safe for concurrent use.
type Tree struct {
	Config
	root    *dir
	looked  bool
	isTop   bool // the root is the top of a repository
	watcher *watcher
	buf     []byte // for directory entries
}

type dir struct {
	parent *dir
	name   string
	nodes  map[string]node

	// rules are in force for its entries. They add ignoreText to repository's, or else its parent's.
	rules      gitignore.Rules
	repository *gitignore.Rules
	ignoreText string
	// ignored is set if it is entered only for the files that are already covered.
	ignored bool

	inode uint64
	// watch is zero if changes are not reported, so that it must be listed.
	watch int32
	// pending names the entries to look at next time.
	pending map[string]struct{}
}

type node struct {
	snapshot.Version
	stat uint64
	dir  *dir // set if the kind is Dir
}

// New returns an empty picture.
func New(config Config) *Tree { return &Tree{Config: config, root: newDir(nil, "")} }

func newDir(parent *dir, name string) *dir {
	return &dir{parent: parent, name: name, nodes: map[string]node{}}
}

// mark has the next look visit name, and so each directory on the way to it.
func (d *dir) mark(name string) {
	for ; d != nil; d, name = d.parent, d.name {
		if d.pending == nil {
			d.pending = map[string]struct{}{}
		}
		d.pending[name] = struct{}{}
	}
}

// Recall replays what earlier looks saw.
func (t *Tree) Recall(seen []snapshot.Entry) {
	for _, e := range seen {
		d := t.root
		parents, name := path.Split(e.Path)
		for parent := range strings.SplitSeq(parents, "/") {
			if d != nil && parent != "" {
				d = d.nodes[parent].dir
			}
		}
		if d == nil {
			continue
		}
		n := node{Version: e.Version, stat: e.Stat}
		if name = strings.Clone(name); e.Kind == snapshot.Dir {
			if n.dir = d.nodes[name].dir; n.dir == nil {
				n.dir = newDir(d, name)
			}
		}
		d.put(name, n)
	}
}

func (d *dir) put(name string, n node) {
	if n.Kind == snapshot.Absent {
		delete(d.nodes, name)
	} else {
		d.nodes[name] = n
	}
}

// Look brings the picture up to date, putting new content in store. It returns
// what differs, if changes is set, and what to give [Tree.Recall]. After an
// error the picture is of no use.
func (t *Tree) Look(ctx context.Context, store *snapshot.Store, git Git, changes bool) (r snapshot.Record, err error) {
	// What a command made is always copied: the session needs it for its own.
	l, err := t.survey(ctx, git, !changes)
	if l == nil {
		return r, err
	} else if err := l.copy(store); err != nil {
		return r, err
	}
	return l.record(changes), nil
}

// Glance is Look for a picture that holds no content. It returns the entries whose status differs.
func (t *Tree) Glance(ctx context.Context) (changes []snapshot.Change, err error) {
	l, err := t.survey(ctx, noGit{}, false)
	if l == nil {
		return nil, err
	}
	for _, touch := range l.touched {
		changes = append(changes, snapshot.Change{Path: touch.path, Before: touch.before, After: touch.dir.nodes[touch.name].Version})
	}
	return changes, nil
}

type noGit struct{}

func (noGit) Tracks(string) bool                             { return false }
func (noGit) Lend(string, *unix.Stat_t) (snapshot.Sum, bool) { return snapshot.Sum{}, false }

// survey reads the names and status of what may have changed. It returns nil if nothing has.
func (t *Tree) survey(ctx context.Context, git Git, lend bool) (*look, error) {
	first := !t.looked
	if t.looked = true; first {
		t.buf, t.root.rules = make([]byte, 8<<10), t.Inherited()
		t.root.repository = new(t.root.rules)
	}
	complete := t.watcher.drain()
	if complete && t.root.watch != 0 && len(t.root.pending) == 0 {
		return nil, nil
	}
	fd, err := unix.Open(t.Root, openDir, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: t.Root, Err: err}
	}
	defer unix.Close(fd)
	l := &look{Tree: t, ctx: ctx, git: git, first: first, lend: lend, deadline: time.Now().Add(t.Limits.Time), began: time.Now()}
	l.dir(t.root, fd, "", scope{deep: first || !complete})
	return l, nil
}

// Uncovered yields the paths that are not covered, and why.
func (t *Tree) Uncovered() iter.Seq2[string, snapshot.Kind] {
	return func(yield func(string, snapshot.Kind) bool) { t.root.uncovered("", yield) }
}

func (d *dir) uncovered(prefix string, yield func(string, snapshot.Kind) bool) bool {
	for name, n := range d.nodes {
		if !n.Kind.Known() && !yield(prefix+name, n.Kind) || n.dir != nil && !n.dir.uncovered(prefix+name+"/", yield) {
			return false
		}
	}
	return true
}

// Close stops watching.
func (t *Tree) Close() { t.watcher.close() }
