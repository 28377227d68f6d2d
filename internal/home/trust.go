package home

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/heddle-agent/heddle/internal/config"
)

// trustFile maps the path of each approved file to the digest of its content.
type trustFile struct {
	Files map[string]string `toml:"files"`
}

// ProjectConfig is where a workspace's project keeps its configuration: the nearest
// such file up to the top of its repository, or else the workspace's own.
func (d Dir) ProjectConfig(root string) string {
	in := func(dir string) string { return filepath.Join(dir, ".heddle", "config.toml") }
	exists := func(path string) bool { _, err := os.Lstat(path); return err == nil }
	nearest := ""
	for dir := root; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if nearest == "" && in(dir) != d.Path("config.toml") && exists(in(dir)) {
			nearest = in(dir)
		}
		if exists(filepath.Join(dir, ".git")) {
			return cmp.Or(nearest, in(root))
		}
	}
	return in(root)
}

// Trusts reports whether the user has approved exactly this content of the file.
func (d Dir) Trusts(f config.File) (bool, error) {
	t, err := config.Load[trustFile](d.Path("trust.toml"))
	return err == nil && t.Files[f.Path] == digest(f), err
}

// Trust approves a file's content, in place of any that was approved before.
func (d Dir) Trust(f config.File) error {
	return config.Update(d.Path("trust.toml"), func(t *trustFile) {
		if t.Files == nil {
			t.Files = map[string]string{}
		}
		t.Files[f.Path] = digest(f)
	})
}

func digest(f config.File) string {
	sum := sha256.Sum256([]byte(f.Text))
	return hex.EncodeToString(sum[:])
}
