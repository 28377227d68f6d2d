package snapshot

import (
	"encoding/binary"

	"github.com/heddle-agent/heddle/record"
)

// Event says what a [Record] is. The values are stored.
type Event uint8

// The events. Each of Start, Intent and Plan is closed by the one after it, unless a crash comes first.
const (
	Look    Event = iota // only the tree was brought up to date
	Start                // commands are running from here on
	Command              // what changed since
	Intent               // a file tool is about to change these; After is not set
	Tool                 // what it changed
	Plan                 // a rewind is about to make these changes
	Rewind               // those that it made, with its answer as Text
	Gap                  // Text may have changed files unseen, until Stamp; it replaces a gap with the same Key
)

// Record is one atomic addition to the log.
type Record struct {
	Event Event
	// Stamp is the session's newest entry when the operation began.
	Stamp     record.EntryID
	Key, Text string
	// Strands are those that the operation was for. With none, it counts as any strand's.
	Strands []string
	Changes []Change
	// Seen updates the picture of the workspace, parents first.
	Seen []Entry

	blobs []blob
}

// Change takes a path from one version to another. Paths in the workspace are relative to it.
type Change struct {
	Path          string
	Before, After Version
	Doubt         Doubt
	// Granted marks one made with a right beyond the jail's.
	Granted bool
}

// Doubt says why a change may be someone else's. The values are stored.
type Doubt uint8

// The doubts.
const (
	Sure Doubt = iota
	Crashed
	Asking
	Shared
)

// Why explains a doubt.
func (d Doubt) Why() string {
	switch d {
	case Asking:
		return "it changed while a command waited for an answer, so the change may not be the session's"
	case Shared:
		return "it changed while another strand's command was running too"
	}
	return "it changed during a crash or after it, so the change may not be the session's"
}

// Entry is a path as it was last seen.
type Entry struct {
	Path string
	Version
	// Stat is a hash of the file's status. It is zero if that cannot be relied on to show a change.
	Stat uint64
}

// blob says where content is.
type blob struct {
	sum Sum
	place
}

type place struct{ offset, segment, size uint32 }

// codec reads or writes a record, so that its layout is written down once.
// Paths are not always UTF-8, which rules out JSON.
type codec struct {
	buf     []byte
	reading bool
	broken  bool
}

func (c *codec) record(r *Record) {
	number(c, &r.Event)
	number(c, &r.Stamp)
	c.text(&r.Key)
	c.text(&r.Text)
	list(c, &r.Changes, func(change *Change) {
		c.text(&change.Path)
		c.version(&change.Before)
		c.version(&change.After)
		number(c, &change.Doubt)
		c.flag(&change.Granted)
	})
	list(c, &r.Seen, func(e *Entry) {
		c.text(&e.Path)
		c.version(&e.Version)
		number(c, &e.Stat)
	})
	list(c, &r.blobs, func(b *blob) {
		c.sum(&b.sum)
		number(c, &b.segment)
		number(c, &b.offset)
		number(c, &b.size)
	})
	if !c.reading || len(c.buf) > 0 { // a record may end without them
		list(c, &r.Strands, c.text)
	}
}

func (c *codec) version(v *Version) {
	number(c, &v.Kind)
	number(c, &v.Mode)
	if v.Kind.HasContent() {
		c.sum(&v.Sum)
	}
}

func (c *codec) flag(b *bool) {
	var n uint8
	if *b {
		n = 1
	}
	number(c, &n)
	*b = n == 1
}

func (c *codec) sum(s *Sum) {
	if c.reading {
		copy(s[:], c.take(uint64(len(s))))
	} else {
		c.buf = append(c.buf, s[:]...)
	}
}

func (c *codec) text(s *string) {
	n := uint64(len(*s))
	if number(c, &n); c.reading {
		*s = string(c.take(n))
	} else {
		c.buf = append(c.buf, *s...)
	}
}

func (c *codec) take(n uint64) (b []byte) {
	if c.broken = c.broken || n > uint64(len(c.buf)); !c.broken {
		b, c.buf = c.buf[:n], c.buf[n:]
	}
	return b
}

func number[N ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int64](c *codec, n *N) {
	if !c.reading {
		c.buf = binary.AppendUvarint(c.buf, uint64(*n))
		return
	}
	value, size := binary.Uvarint(c.buf)
	c.broken = c.broken || size <= 0
	*n, c.buf = N(value), c.buf[max(size, 0):]
}

func list[T any](c *codec, items *[]T, each func(*T)) {
	n := uint64(len(*items))
	if number(c, &n); c.reading {
		if c.broken = c.broken || n > uint64(len(c.buf)); c.broken {
			return
		}
		*items = make([]T, n)
	}
	for i := range *items {
		each(&(*items)[i])
	}
}
