package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// Pins is what the user has approved of one project, by each file's path.
type Pins map[string]Pin

// Pin is one approved file.
type Pin struct {
	Digest string `json:"digest"`
	// Shown is what the user was told of it, so that a change can be pointed out.
	Shown []string `json:"shown,omitempty"`
	// Kept is the part of it that stays in force while it is changed or gone. It holds no credential.
	Kept string `json:"kept,omitempty"`
	// Scripts are the project's files that its command lines name, by path.
	Scripts map[string]Script `json:"scripts,omitempty"`
}

// Script is the content of a program. Both fields are empty if it is missing.
type Script struct {
	Digest string `json:"digest,omitempty"`
	// Stamp changes whenever the content does, so a large program is not read at each start.
	Stamp string `json:"stamp,omitempty"`
}

func (d Dir) pinsOf(top string) string { return d.Path("trust", workspaceKey(top)+".json") }

// Pins reads those of the project whose top directory is given.
func (d Dir) Pins(top string) (Pins, error) {
	var pins Pins
	text, err := os.ReadFile(d.pinsOf(top))
	if err == nil {
		err = json.Unmarshal(text, &pins)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("read what you have trusted, in %s: %w; delete that file, and run `heddle trust` again", d.pinsOf(top), err)
	}
	return pins, nil
}

// Repin replaces a project's pins. Changes from several processes take turns.
func (d Dir) Repin(top string, change func(Pins) Pins) error {
	path := d.pinsOf(top)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return d.Unwritable(err)
	}
	lock := flock.New(d.Path("trust", "lock"))
	if err := lock.Lock(); err != nil {
		return d.Unwritable(err)
	}
	defer lock.Close()
	pins, err := d.Pins(top)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(change(pins), "", "\t")
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
