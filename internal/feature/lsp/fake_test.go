package lsp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/internal/feature/lsp"
	"github.com/heddle-agent/heddle/workspace"
	"github.com/heddle-agent/heddle/workspace/workspacetest"
)

// fakes is a workspace whose processes are servers that do as the test says, for what real ones will not do on demand.
type fakes struct {
	workspace.Workspace
	// serve returns the JSON that answers a request. It also gets notifications, and answers as the method "".
	serve   func(f *fake, method string, m gjson.Result) string
	offers  string
	latest  atomic.Pointer[fake]
	started atomic.Int64
	running atomic.Int64
}

type fake struct {
	workspace.Running
	process workspace.Process
	stdin   *io.PipeWriter
	stdout  *io.PipeReader
	out     *io.PipeWriter
	kill    func()
}

func (f *fake) Stdin() io.WriteCloser         { return f.stdin }
func (f *fake) Stdout() io.ReadCloser         { return f.stdout }
func (f *fake) Stderr() io.ReadCloser         { return io.NopCloser(strings.NewReader("panic: \x1b[31mouch")) }
func (f *fake) Wait() (workspace.Exit, error) { return workspace.Exit{Code: 2}, nil }
func (f *fake) Kill()                         { f.kill() }

func (f *fake) send(format string, a ...any) {
	body := fmt.Sprintf(format, a...)
	fmt.Fprintf(f.out, "content-length:%d\r\nContent-Type: x\r\n\r\n%s", len(body), body)
}

func (f *fake) progress(kind string) {
	f.send(`{"method":"$/progress","params":{"token":1,"value":{"kind":%q,"title":"Indexing"}}}`, kind)
}

// publish answers a didOpen or didChange with an error on each line that has "BAD".
func (f *fake) publish(m gjson.Result) {
	var list []string
	for i, line := range strings.Split(m.Get("params.textDocument.text").Str+m.Get("params.contentChanges.0.text").Str, "\n") {
		if strings.Contains(line, "BAD") {
			list = append(list, fmt.Sprintf(`{"range":{"start":{"line":%d}},"message":%q}`, i, line))
		}
	}
	if document := m.Get("params.textDocument"); document.Get("version").Exists() {
		f.send(`{"method":"textDocument/publishDiagnostics","params":{"uri":%s,"version":%s,"diagnostics":[%s]}}`, document.Get("uri").Raw, document.Get("version").Raw, strings.Join(list, ","))
	}
}

func (w *fakes) Start(_ context.Context, p workspace.Process) (workspace.Running, error) {
	in, stdin := io.Pipe()
	f := &fake{process: p, stdin: stdin}
	f.stdout, f.out = io.Pipe()
	f.kill = sync.OnceFunc(func() { w.running.Add(-1); in.Close(); f.out.Close() })
	w.started.Add(1)
	w.running.Add(1)
	w.latest.Store(f)
	go func() {
		fmt.Fprint(f.out, "A wrapper's banner\n\n")
		for r := bufio.NewReader(in); ; {
			var length int
			if _, err := fmt.Fscanf(r, "Content-Length: %d\n\n", &length); err != nil {
				return
			}
			body, _ := io.ReadAll(io.LimitReader(r, int64(length)))
			m := gjson.ParseBytes(body)
			method, result := m.Get("method").Str, `{"capabilities":{"referencesProvider":true,"definitionProvider":{},"hoverProvider":true,"renameProvider":true`+w.offers+`}}`
			if method != "initialize" {
				result = w.serve(f, method, m)
			}
			if method != "" && m.Get("id").Exists() && result != "" {
				f.send(`{"id":%s,"result":%s}`, m.Get("id").Raw, result)
			}
		}
	}()
	return f, nil
}

func withFakes(t *testing.T, c lsp.Config, serve func(f *fake, method string, m gjson.Result) string) (*agent, *fakes) {
	t.Parallel()
	p := workspacetest.NewProject(t, workspacetest.OpenLocal)
	p.Put("a.x", "name\n")
	w := &fakes{Workspace: p.Workspace, serve: serve}
	c.Workspace, c.Languages = w, []lsp.Language{{Name: "x", Command: []string{"x"}, Extensions: []string{".x"}, Roots: []string{"x.mod"}}}
	return newAgent(p, c), w
}

func patient() lsp.Config { return lsp.Config{Patience: time.Hour, Wait: time.Hour} }

// answering is a server that publishes, and has one answer to every request.
func answering(result func(m gjson.Result) string) func(*fake, string, gjson.Result) string {
	return func(f *fake, _ string, m gjson.Result) string {
		f.publish(m)
		return result(m)
	}
}

func here(m gjson.Result) string { return `{"uri":` + m.Get("params.textDocument.uri").Raw + `}` }

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}
