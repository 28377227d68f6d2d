package lsp

import (
	"context"

	"github.com/heddle-agent/heddle/internal/feature/lsp/client"
	"github.com/heddle-agent/heddle/workspace"
)

// maxKept bounds the bytes of source that a view keeps between turns.
const maxKept = 8 << 20

// file is a source file, or why it may not be had.
type file struct {
	workspace.Source
	text *client.Text
	err  error
}

// kept is the watched files that have been read since the last change to any. Reading one costs more than a server's answer about it.
type kept struct {
	files map[string]*file
	bytes int
}

// file reads a file under the read policy, with no rights, once in a turn. Every path that a server names comes through here.
func (q *visit) file(ctx context.Context, name string) *file {
	if q.read[name] == nil {
		q.read[name] = q.load(ctx, name)
	}
	return q.read[name]
}

func (v *view) load(ctx context.Context, name string) *file {
	v.mu.Lock()
	k, watched := v.kept, v.known[name]
	f := k.files[name]
	v.mu.Unlock()
	if f != nil {
		return f
	}
	if f = (&file{err: workspace.ErrDenied}); name != "" {
		f.Source, f.err = v.files.Source(ctx, name)
	}
	f.text = client.NewText(f.Text)
	v.mu.Lock()
	defer v.mu.Unlock()
	if watched && f.Path == name && f.err == nil && k.bytes+len(f.Text) <= maxKept {
		k.files[name], k.bytes = f, k.bytes+len(f.Text) // k has been dropped, if a change was seen meanwhile
	}
	return f
}

func newKept() *kept { return &kept{files: map[string]*file{}} }
