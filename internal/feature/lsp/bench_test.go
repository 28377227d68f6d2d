package lsp_test

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/internal/feature/lsp"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

// timed adds up the server's own time: from each write to it until the last read from it before the next.
type timed struct {
	workspace.Workspace
	workspace.Running
	since, total atomic.Int64
}

func (t *timed) Start(ctx context.Context, p workspace.Process) (_ workspace.Running, err error) {
	t.Running, err = t.Workspace.Start(ctx, p)
	return t, err
}

type stream struct {
	io.Reader
	io.WriteCloser
	*timed
}

func (t *timed) Stdin() io.WriteCloser { return stream{nil, t.Running.Stdin(), t} }
func (t *timed) Stdout() io.ReadCloser { return stream{t.Running.Stdout(), t.Running.Stdin(), t} }

func (s stream) Write(p []byte) (int, error) {
	s.since.Store(time.Now().UnixNano())
	return s.WriteCloser.Write(p)
}

func (s stream) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	now := time.Now().UnixNano()
	s.total.Add(now - s.since.Swap(now))
	return n, err
}

// BenchmarkWarmQuery reports what a call of the tool takes beyond gopls's own time, among 2,000 files.
func BenchmarkWarmQuery(b *testing.B) {
	p, c := withReal(b, "go", "gopls", "go")
	p.Put("go.mod", goMod, "store/store.go", store)
	for i := range 2000 {
		text := fmt.Sprintf("package p\n\nfunc F%d() {}\n", i)
		if i%200 == 0 {
			text = "package p\n\nimport \"example.com/shop/store\"\n\nvar _ = store.Open\n"
		}
		p.Put(fmt.Sprintf("p%d/f%d.go", i/20, i), text)
	}
	clock := &timed{Workspace: p.Workspace}
	c.Workspace = clock
	servers := lsp.New(c)
	defer servers.Rest()
	run := servers.Feature().Tools[0].Run
	_, err := servers.Diagnostics(b.Context(), "store/store.go")
	p.Must(err)
	for _, action := range []string{"definition", "hover", "references"} {
		b.Run(action, func(b *testing.B) {
			ask := func() {
				if result, err := run(b.Context(), tool.Call{Args: fmt.Appendf(nil, `{"action":%q,"symbol":"Open"}`, action)}); err != nil || result.IsError {
					b.Fatal(result, err)
				}
			}
			ask()
			clock.total.Store(0)
			for b.Loop() {
				ask()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds()-clock.total.Load())/1e6/float64(b.N), "added-ms/op")
		})
	}
}
