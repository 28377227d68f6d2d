package workspace

import (
	"os"
	"path/filepath"
	"testing"
)

// A walk from / passes through the host's temp directory, which commands never see.
func TestAWalkDoesNotShowTheHostsTemp(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	hostOnly, err := os.MkdirTemp("", "host-only") // not beside the home, which commands see
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(hostOnly)
	root := filepath.Join(home, "project")
	if err := os.Mkdir(root, 0o755); err != nil {
		t.Fatal(err)
	}
	l, err := Open(Config{Root: root, Environ: []string{"HOME=" + home}})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if _, err := l.Read(t.Context(), Read{Path: hostOnly}); err == nil {
		t.Skip("commands share this temp directory with the host")
	}
	if _, err := l.Write(t.Context(), Write{Path: hostOnly + "/namesake"}); err != nil {
		t.Fatal(err)
	}
	if top := (opened{path: "/", host: "/"}); l.admits(top, hostOnly) || !l.admits(top, root) {
		t.Error("the host's directory was taken for the jail's, or the project was not")
	}
}
