package heddle_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "s.db") }

func open(t testing.TB, path string, agent heddle.Agent, options ...heddle.Option) *heddle.Session {
	t.Helper()
	s, err := heddle.Open(t.Context(), path, agent, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func newTool(name string, run func(context.Context) (string, error), options ...tool.Option) tool.Tool {
	return tool.Func(name, "", func(ctx context.Context, _ struct{}) (string, error) { return run(ctx) }, options...)
}

// texts lists the text of a session's entries of the given kinds.
func texts(s *heddle.Session, kinds ...record.Kind) (all []string) {
	for e, err := range s.Entries(0) {
		if must(e, err); slices.Contains(kinds, e.Kind) {
			all = append(all, e.Message.Text())
		}
	}
	return all
}

func want[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}
