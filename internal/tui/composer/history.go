package composer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/heddle-agent/heddle/internal/tui/edit"
)

const (
	maxEntries    = 1000
	maxEntryBytes = 64 << 10
	// keptBytes is how much of the file is read. It is cut back to that when it is twice as long.
	keptBytes = 512 << 10
)

// history is past inputs and a place among them.
type history struct {
	entries []string
	back    int                 // how far back the draft comes from; 0 is the person's own
	left    map[int]edit.Buffer // the draft as it was left at each place
}

// walk trades the draft for an older (-1) or newer (1) entry.
func (h *history) walk(delta int, draft edit.Buffer) edit.Buffer {
	to := h.back - delta
	if to < 0 || to > len(h.entries) {
		return draft
	}
	if h.left == nil {
		h.left = map[int]edit.Buffer{}
	}
	h.left[h.back], h.back = draft, to
	if left, ok := h.left[to]; ok {
		return left
	}
	draft.Reset(h.entries[len(h.entries)-to])
	return draft
}

func (h *history) leave() { h.back, h.left = 0, nil }

func (h *history) add(text string) {
	h.leave()
	if n := len(h.entries); strings.TrimSpace(text) != "" && (n == 0 || h.entries[n-1] != text) {
		h.entries = append(h.entries[max(0, n-maxEntries+1):], text)
	}
}

// LoadHistory returns the latest inputs in a file, oldest first. A missing file is an empty history.
func LoadHistory(path string) ([]string, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the input history: %w", err)
	}
	var entries []string
	for _, line := range slices.Backward(bytes.Split(bytes.TrimPrefix(tail(data), []byte("\ufeff")), []byte("\n"))) {
		var text string
		if json.Unmarshal(line, &text) != nil || text == "" || len(entries) > 0 && entries[len(entries)-1] == text {
			continue
		}
		if entries = append(entries, text); len(entries) == maxEntries {
			break
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

// tail is the whole lines within the last keptBytes.
func tail(data []byte) []byte {
	if len(data) > keptBytes {
		_, data, _ = bytes.Cut(data[len(data)-keptBytes:], []byte("\n"))
	}
	return data
}

// AppendHistory adds an input to a private file that other terminals may be adding to.
// One that is blank or over 64 KiB is left out.
func AppendHistory(path, text string) error {
	if strings.TrimSpace(text) == "" || len(text) > maxEntryBytes {
		return nil
	}
	if err := appendLocked(path, text); err != nil {
		return fmt.Errorf("cannot add to the input history %s: %w", path, err)
	}
	return nil
}

func appendLocked(path, text string) error {
	line, err := json.Marshal(text)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	// The holder may be a terminal that was suspended.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := file.Chmod(0o600); err != nil {
		return err
	}
	// The newline comes first, so that no entry joins one that a crash cut short.
	if _, err := file.Write(append([]byte("\n"), line...)); err != nil {
		return err
	}
	if info, err := file.Stat(); err != nil || info.Size() <= 2*keptBytes {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, tail(data), 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
