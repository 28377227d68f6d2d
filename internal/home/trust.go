package home

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"

	"github.com/heddle-agent/heddle/internal/config"
)

// trustFile maps the path of each approved file to the digest of its content.
type trustFile struct {
	Files map[string]string `toml:"files"`
}

// ProjectConfig is where a workspace keeps its own configuration.
func ProjectConfig(root string) string { return filepath.Join(root, ".heddle", "config.toml") }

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
