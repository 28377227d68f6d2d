package gitindex

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLinksInEveryFormat(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	long := "b/" + strings.Repeat("x", 200)
	for format, idSize := range map[string]int{"sha1": 20, "sha256": 32} {
		for _, then := range []string{
			"true", "touch later; git add -N later", "git update-index --index-version 4",
			"git update-index --split-index",
			"git config splitIndex.maxPercentChange 100; add 100644 z; git update-index --split-index; add 160000 z",
		} {
			dir := t.TempDir()
			cmd := exec.Command("sh", "-ec", `git init -q --object-format=$0; id=$(git hash-object -w /dev/null)
				add() { git update-index --add --cacheinfo "$1,$id,$2"; }
				for name in a ab abc b/c b/cd c; do add 100644 $name; done
				for name in abcd $1 z; do add 160000 $name; done; `+then, format, long)
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			open := func(name string) *os.File {
				f, _ := os.Open(filepath.Join(dir, ".git", name))
				return f
			}
			got, want := Links(open, idSize), []string{"abcd", long, "z"}
			if strings.HasSuffix(then, "160000 z") { // where more than the links may be listed
				got = slices.DeleteFunc(got, func(path string) bool { return !slices.Contains(want, path) })
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s, %s: got %q", format, then, got)
			}

			index := filepath.Join(dir, ".git", "index")
			for size := int64(400); size >= 0; size -= 40 {
				if err := os.Truncate(index, size); err != nil {
					t.Fatal(err)
				}
				if cut := Links(open, idSize); size == 0 && len(cut) > 0 {
					t.Errorf("an index cut at %d lists %q", size, cut)
				}
			}
		}
	}
}
