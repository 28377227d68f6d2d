package tree

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

// copy reads and stores the files that may have changed, as far as the limits allow.
func (l *look) copy(store *snapshot.Store) error {
	var (
		buf    bytes.Buffer
		in     *dir
		parent *os.File
	)
	defer func() { parent.Close() }()
	excess := l.excess()
	for i, t := range l.touched {
		if t.size < 0 || l.ctx.Err() != nil {
			continue
		}
		if t.dir != in {
			parent.Close()
			path := filepath.Join(l.Root, filepath.Dir(t.path))
			in = t.dir
			parent, _ = sandbox.Path{Name: path, Host: path}.Open() // without it, its files are unreadable
		}
		n := t.dir.nodes[t.name]
		if n.Version = (snapshot.Version{Kind: snapshot.Bulk}); !excess[i] && time.Now().Before(l.deadline) {
			var err error
			v := snapshot.Read(int(parent.Fd()), t.name, &buf)
			if v.Kind == snapshot.Dir { // it was swapped meanwhile
				v, n.stat = snapshot.Version{Kind: snapshot.Unreadable}, 0
			}
			if n.Version, err = store.Keep(v, buf.Bytes()); err != nil {
				return err
			}
		}
		t.dir.put(t.name, n)
	}
	return l.ctx.Err()
}

// excess chooses the touches to leave uncopied: the largest, since source files are small.
func (l *look) excess() map[int]bool {
	if l.bytes <= l.Limits.Bytes {
		return nil
	}
	var order []int
	for i, t := range l.touched {
		if t.size > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(l.touched[a].size, l.touched[b].size) })
	excess, total := map[int]bool{}, int64(0)
	for _, i := range order {
		total += l.touched[i].size
		excess[i] = total > l.Limits.Bytes
	}
	return excess
}

// record returns what the look saw and, if asked, what changed.
func (l *look) record(changes bool) (r snapshot.Record) {
	r.Seen = make([]snapshot.Entry, 0, len(l.touched))
	for _, t := range l.touched {
		n := t.dir.nodes[t.name]
		r.Seen = append(r.Seen, snapshot.Entry{Path: t.path, Version: n.Version, Stat: n.stat})
		// Of a file that is not covered, all that is known is that its status changed.
		if changes && t.size != hiddenSize && (t.before != n.Version || !n.Kind.Known()) {
			r.Changes = append(r.Changes, snapshot.Change{Path: t.path, Before: t.before, After: n.Version})
		}
	}
	return r
}
