package peers

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// Tray is a directory of a session in which any process may leave a parcel. A session has one
// writer, so this is the way to one that another process holds. It has only copies: outboxes keep the letters.
type Tray string

// Leave puts a parcel in the tray, in place of those that it contains.
func (t Tray) Leave(p Parcel) error {
	route := fmt.Sprintf("%.8x-", sha256.Sum256([]byte(p[0].From.String()+" "+p[0].To.Strand)))
	name := fmt.Sprintf("%s%012d", route, p[len(p)-1].Number)
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	// Not MkdirAll, which would bring back the directory of a session that has just been deleted.
	if err := os.Mkdir(string(t), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	} else if err := renameio.WriteFile(t.path(name), text, 0o600, renameio.WithTempDir(string(t))); err != nil {
		return err
	}
	for _, other := range t.names() {
		if strings.HasPrefix(other, route) && other < name {
			t.remove(other)
		}
	}
	return nil
}

// Empty reports whether nothing waits in the tray.
func (t Tray) Empty() bool { return len(t.names()) == 0 }

func (t Tray) path(name string) string { return filepath.Join(string(t), name) }

func (t Tray) names() (names []string) {
	files, _ := os.ReadDir(string(t)) // most sessions never have one
	for _, f := range files {
		if !strings.HasPrefix(f.Name(), ".") {
			names = append(names, f.Name())
		}
	}
	return names
}

// read gives nil for a parcel that has gone or is damaged. Its sender will post it again.
func (t Tray) read(name string) (p Parcel) {
	if text, err := os.ReadFile(t.path(name)); err != nil || json.Unmarshal(text, &p) != nil {
		return nil
	}
	return p
}

// remove may fail, since a parcel that is read again delivers nothing.
func (t Tray) remove(name string) { _ = os.Remove(t.path(name)) }
