package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/workspace"
)

func TestRanking(t *testing.T) {
	x := newIndex([]string{
		"src/store/Main.go", "src/store/", "src/main.go", "src/", "maintain/", "maintain/notes", "README.md", "src/domain.go", "docs/", "docs/Été.md", "bad\xff",
	})
	for query, want := range map[string]string{
		"":        "docs/ maintain/ README.md src/ docs/Été.md maintain/notes src/domain.go src/main.go src/store/ src/store/Main.go",
		"MAIN.go": "src/main.go src/store/Main.go src/domain.go",
		"main":    "maintain/ maintain/notes src/main.go src/store/Main.go src/domain.go",
		"./src/s": "src/store/ src/store/Main.go",
		"ssm":     "src/store/Main.go",
		"éé":      "docs/Été.md",
		"ééé":     "",
		"bad":     "",
	} {
		if got := strings.Join(x.best(query), " "); got != want {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}

// tree opens a workspace with 50 files in each of its directories.
func tree(t testing.TB, dirs int) *workspace.Local {
	root := t.TempDir()
	for d := range dirs {
		dir := filepath.Join(root, fmt.Sprintf("services/area%d/package%d", d/25, d))
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		for f := range 50 {
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("handler_%d_%d.go", d, f)), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	files, err := workspace.Open(workspace.Config{Root: root, State: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { files.Close() })
	return files
}

func TestTheBestIsFoundPastTheLimit(t *testing.T) {
	files := tree(t, 4)
	found, err := new(Completer).Complete(t.Context(), files, "_3")
	if err != nil || len(found) != maxShown || !strings.Contains(filepath.Base(found[0]), "_3") {
		t.Errorf("got %q, %v", found, err)
	}
	if names, err := files.List(t.Context(), 10); err != nil || len(names) < 10 || len(names) > 150 {
		t.Errorf("a listing of about 10 has %d: %v", len(names), err)
	}
}

func BenchmarkComplete(b *testing.B) {
	files := tree(b, 1000)
	// An empty query walks the tree each time, and any other uses the last walk.
	for name, query := range map[string]string{"first": "", "word": "handler_731", "scattered": "sahgo"} {
		b.Run(name, func(b *testing.B) {
			var c Completer
			for b.Loop() {
				if found, err := c.Complete(b.Context(), files, query); err != nil || len(found) != maxShown {
					b.Fatal(len(found), err)
				}
			}
		})
	}
}
