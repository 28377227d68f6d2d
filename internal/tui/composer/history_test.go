package composer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-agent/heddle/internal/tui/composer"
)

func TestWalkingHistoryKeepsTheDraft(t *testing.T) {
	r := newRig(t, composer.Config{History: []string{"oldest", "/mode"}})
	r.paste("my\ndraft")
	for _, step := range [][2]string{{"up", "my\ndraft"}, {"up", "/mode"}, {"up", "oldest"}, {"up", "oldest"}, {"down", "/mode"}, {"down", "my\ndraft"}} {
		r.press(step[0])
		r.wantValue(step[1])
	}
	r.press("enter", "up")
	r.wantValue("my\ndraft")
}

func TestSearchingHistory(t *testing.T) {
	r := newRig(t, composer.Config{History: []string{"fix\nthe test", "other", "run tests", "run tests"}})
	r.press("ctrl+r", "t", "e", "s")
	r.wantView("› tes", "❯ run tests", "  fix the test")
	r.press("ctrl+r", "enter")
	r.wantView("› fix", "  the test")
}

func mustLoad(t *testing.T, path string) []string {
	t.Helper()
	entries, err := composer.LoadHistory(path)
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestHistoryFileSurvivesDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	if got := mustLoad(t, path); len(got) != 0 {
		t.Fatalf("a missing file holds %q", got)
	}
	write(t, path, []byte("\ufeff\"one\"\r\n\"tor"))
	for _, text := range []string{"two\n\tlines", "two\n\tlines", " ", strings.Repeat("x", 1<<20)} {
		if err := composer.AppendHistory(path, text); err != nil {
			t.Fatal(err)
		}
	}
	if got := mustLoad(t, path); !slices.Equal(got, []string{"one", "two\n\tlines"}) {
		t.Errorf("got %.50q", got)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}
}

func TestHistoryFileIsSharedAndBounded(t *testing.T) {
	const terminals, each = 4, 150
	path, padding := filepath.Join(t.TempDir(), "new", "history"), strings.Repeat("x", 5000)
	var group sync.WaitGroup
	for terminal := range terminals {
		group.Go(func() {
			for i := range each {
				if err := composer.AppendHistory(path, fmt.Sprint(terminal, i, " ", padding)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	entries, next := mustLoad(t, path), map[int]int{}
	for _, entry := range entries {
		var terminal, i int
		if _, err := fmt.Sscan(entry, &terminal, &i); err != nil || next[terminal] != 0 && next[terminal] != i {
			t.Fatalf("an entry is lost or damaged before %.20q", entry)
		}
		next[terminal] = i + 1
	}
	if info, err := os.Stat(path); err != nil || info.Size() > 1<<20 || info.Mode().Perm() != 0o600 || len(entries) < 100 {
		t.Errorf("%d entries in %v, %v", len(entries), info, err)
	}
}
