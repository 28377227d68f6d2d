package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"
)

// Load reads a TOML file of settings that Heddle saves. A missing file is an empty one.
func Load[T any](path string) (T, error) {
	var v T
	f, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return v, nil
	} else if err == nil {
		err = f.Decode(&v)
	}
	return v, err
}

// Update changes a file of settings. Updates from several processes take turns,
// a reader sees the old file or the new one, and a file that does not parse is
// reported and left as it is.
func Update[T any](path string, change func(*T)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	v, err := Load[T](path)
	if err != nil {
		return err
	}
	change(&v)
	text, err := toml.Marshal(v)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
