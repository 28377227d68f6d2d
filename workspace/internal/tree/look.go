package tree

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

const (
	openDir = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	// dirWork is what listing a directory costs, in files.
	dirWork = 5
)

// look is one pass over the tree. It first reads only names and status, so that
// it knows how much there is before it copies any of it. Each name is opened
// relative to its open parent, and no link is followed.
type look struct {
	*Tree
	ctx             context.Context
	git             Git
	first, lend     bool
	began, deadline time.Time

	touched []touch
	work    int
	// bytes and files count what is to be copied.
	bytes int64
	files int
}

// touch is an entry that has changed, or may have.
type touch struct {
	dir        *dir
	path, name string
	before     snapshot.Version
	// size is of content that has yet to be read, or else -1.
	size int64
}

// scope is what holds for everything in a directory.
type scope struct {
	// deep has every entry visited, whatever the watcher says.
	deep bool
	// unseen is what an entry was before, if the picture does not have it.
	unseen snapshot.Kind
	// fresh is set if the directory is not in the picture, and so may be given up.
	fresh bool
}

// dir visits what may have changed in d. It reports false if it gave up.
func (l *look) dir(d *dir, fd int, prefix string, s scope) bool {
	if l.work += dirWork; l.work > l.Limits.Watch && l.watcher == nil {
		l.watcher = newWatcher()
	}
	names := slices.Sorted(maps.Keys(d.pending))
	d.pending = nil
	var listed []string
	all := s.deep || d.watch == 0
	if all {
		l.watcher.add(d, fd) // before the listing, so that nothing falls between the two
	}
	if all || slices.Contains(names, ".gitignore") || slices.Contains(names, ".git") {
		s.deep = l.readRules(d, fd, prefix, s.deep)
	}
	if all = all || s.deep; all {
		var err error
		if listed, err = l.list(fd); err != nil {
			l.watcher.remove(d)
			return !s.fresh
		}
		names = listed
		for name := range d.nodes {
			// Asking for the status would find "a" when it has become "A", on macOS.
			if _, ok := slices.BinarySearch(listed, name); !ok {
				l.set(d, prefix, name, node{}, s, -1)
			}
		}
	}
	bytes, files := l.bytes, l.files
	for _, name := range names {
		if l.ctx.Err() != nil || s.fresh && (l.bytes-bytes > l.Limits.Bytes || l.files-files > l.Limits.Files) {
			return false
		}
		if name != ".git" || d.parent != nil {
			l.entry(d, fd, prefix, name, s)
		}
	}
	return true
}

func (l *look) list(fd int) (names []string, err error) {
	for {
		n, err := unix.ReadDirent(fd, l.buf)
		if err == unix.EINTR {
			continue
		} else if n <= 0 {
			slices.Sort(names)
			return names, err
		}
		_, _, names = unix.ParseDirent(l.buf[:n], -1, names)
	}
}

// readRules brings d's rules up to date, and reports whether they or its parent's may have changed.
func (l *look) readRules(d *dir, fd int, prefix string, changed bool) bool {
	var st unix.Stat_t
	path := l.Root + "/" + prefix
	isTop := unix.Fstatat(fd, ".git", &st, unix.AT_SYMLINK_NOFOLLOW) == nil
	switch {
	case isTop && (d.repository == nil || d.parent == nil && !l.isTop):
		d.repository, changed = new(l.Repository(path)), true
	case !isTop && d.repository != nil && d.parent != nil:
		d.repository, changed = nil, true
	}
	if d.parent == nil {
		l.isTop = isTop
	}
	var text bytes.Buffer
	if unix.Fstatat(fd, ".gitignore", &st, unix.AT_SYMLINK_NOFOLLOW) == nil {
		if n := d.nodes[".gitignore"]; !changed && n.stat == statOf(&st) {
			return false
		}
		if snapshot.Describe(&st).Kind == snapshot.File && !l.Hidden(path+".gitignore") {
			snapshot.Read(fd, ".gitignore", &text)
		}
	}
	if !changed && text.String() == d.ignoreText {
		return false
	}
	if d.ignoreText = text.String(); d.repository != nil {
		d.rules = d.repository.With(path, d.ignoreText)
	} else {
		d.rules = d.parent.rules.With(path, d.ignoreText)
	}
	return true
}

func (l *look) entry(d *dir, fd int, prefix, name string, s scope) {
	l.work++
	old := d.nodes[name]
	var st unix.Stat_t
	if err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW); err == unix.ENOENT {
		l.set(d, prefix, name, node{}, s, -1)
		return
	} else if err != nil {
		l.set(d, prefix, name, node{Version: snapshot.Version{Kind: snapshot.Unreadable}}, s, -1)
		return
	}
	if name == ".git" {
		l.set(d, prefix, name, node{Version: snapshot.Version{Kind: snapshot.Repository}}, s, -1)
		return
	}
	n := node{Version: snapshot.Describe(&st), stat: statOf(&st)}
	isDir := n.Kind == snapshot.Dir
	if !isDir && st.Nlink > 1 {
		d.mark(name) // a change through another of its names is not reported here
	}
	if n.stat == old.stat && (old.Kind == snapshot.Ignored && !s.deep || old.Kind != snapshot.Ignored && !isDir) {
		return
	}
	// As in git, rules do not apply to what is covered already.
	covered := old.Kind != snapshot.Absent && old.Kind != snapshot.Ignored
	path, ignored := prefix+name, d.ignored
	if !covered || isDir && s.deep {
		ignored = ignored || d.rules.Ignores(l.Root+"/"+path, isDir)
	} else if old.dir != nil {
		ignored = old.dir.ignored
	}
	size := int64(-1)
	switch {
	case (old.dir == nil || l.first) && l.Hidden(l.Root+"/"+path):
		l.set(d, prefix, name, node{}, scope{}, hiddenSize)
		return
	case ignored && !covered && (!l.first || !l.git.Tracks(path)):
		n.Version = snapshot.Version{Kind: snapshot.Ignored}
	case isDir:
		l.enter(d, fd, prefix, name, n, st.Ino, ignored, s)
		return
	case n.Kind.HasContent():
		size = l.weigh(path, &st, &n)
	}
	l.set(d, prefix, name, n, s, size)
}

// weigh returns how much of a file there is to copy, or -1 if git lends it.
func (l *look) weigh(path string, st *unix.Stat_t, n *node) int64 {
	if l.lend && (l.bytes+st.Size > l.Limits.OwnBytes || l.files >= l.Limits.OwnFiles) {
		if sum, ok := l.git.Lend(path, st); ok {
			n.Sum = sum
			return -1
		}
	}
	if racy(st, l.began) {
		n.stat = 0
	}
	l.bytes, l.files = l.bytes+st.Size, l.files+1
	return st.Size
}

// enter visits the directory name in d.
func (l *look) enter(d *dir, fd int, prefix, name string, n node, inode uint64, ignored bool, s scope) {
	old := d.nodes[name]
	inner := scope{deep: s.deep || old.dir == nil, unseen: s.unseen, fresh: old.dir == nil}
	if !old.Kind.Known() {
		inner.unseen = old.Kind
	}
	without := func(why snapshot.Kind) {
		l.set(d, prefix, name, node{Version: snapshot.Version{Kind: why}, stat: n.stat}, s, -1)
	}
	if old.Kind == snapshot.Bulk && old.stat == n.stat || inner.fresh && time.Now().After(l.deadline) {
		without(snapshot.Bulk)
		return
	}
	sub, err := unix.Openat(fd, name, openDir, 0)
	if err != nil {
		without(snapshot.Unreadable)
		return
	}
	defer unix.Close(sub)

	touched, bytes, files := len(l.touched), l.bytes, l.files
	if n.dir = old.dir; inner.fresh {
		n.dir = newDir(d, name)
		l.files++
	} else if n.dir.inode != inode || n.Mode != old.Mode {
		l.watcher.remove(n.dir)
		inner.deep = true
	}
	n.dir.inode, n.dir.ignored = inode, ignored
	l.set(d, prefix, name, n, s, -1)
	if !l.dir(n.dir, sub, prefix+name+"/", inner) && inner.fresh {
		l.drop(n.dir, "", 0)
		l.touched, l.bytes, l.files = l.touched[:touched], bytes, files
		d.put(name, old)
		without(snapshot.Bulk)
	} else if l.watcher != nil && n.dir.watch == 0 {
		d.mark(name)
	}
}

// hiddenSize marks the touch of a path that has become hidden, which is forgotten and is no change.
const hiddenSize = -2

// set puts n in the picture.
func (l *look) set(d *dir, prefix, name string, n node, s scope, size int64) {
	old := d.nodes[name]
	if old == n && size < 0 {
		return
	}
	if old.dir != nil && n.dir == nil {
		inside := snapshot.Absent
		if size == hiddenSize {
			inside = snapshot.Unreadable
		} else if n.Kind == snapshot.Unreadable {
			inside = n.Kind
		}
		l.drop(old.dir, prefix+name+"/", inside)
	}
	before := old.Version
	if before.Kind == snapshot.Absent {
		before.Kind = s.unseen
	}
	d.put(name, n)
	l.touched = append(l.touched, touch{d, prefix + name, name, before, size})
}

// drop takes a directory out of the picture. What it held becomes kind.
func (l *look) drop(d *dir, prefix string, kind snapshot.Kind) {
	l.watcher.remove(d)
	for name, n := range d.nodes {
		if n.dir != nil {
			l.drop(n.dir, prefix+name+"/", kind)
		}
		d.nodes[name] = node{Version: snapshot.Version{Kind: kind}}
		l.touched = append(l.touched, touch{d, prefix + name, name, n.Version, -1})
	}
}
