package history

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/heddle-agent/heddle/record"
)

// version changes with the schema, and with what words, render or chunks give.
const version = 2

const schema = `
	CREATE TABLE sessions (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
		last INTEGER NOT NULL DEFAULT 0, mark INTEGER NOT NULL DEFAULT 0, stamp TEXT NOT NULL DEFAULT '') STRICT;
	CREATE TABLE chunks (key INTEGER PRIMARY KEY, start INTEGER NOT NULL, label TEXT NOT NULL, text TEXT NOT NULL) STRICT;
	CREATE VIRTUAL TABLE words USING fts5(text, content='', contentless_delete=1, tokenize='ascii');`

// A key names a chunk by session number, entry and place in the entry, from the
// top bits down. So a session is a range of keys, and later text has greater ones.
type key int64

const (
	placeBits = 16
	entryBits = 28
)

func newKey(session int64, entry record.EntryID, place int) key {
	return key((session<<entryBits|int64(entry))<<placeBits | int64(place))
}

func (k key) session() int64 { return int64(k >> (entryBits + placeBits)) }

func (k key) entry() record.EntryID { return record.EntryID(k >> placeBits & (1<<entryBits - 1)) }

// keysOf gives the first and last key that a session can have.
func keysOf(session int64) (first, last key) {
	return newKey(session, 0, 0), newKey(session+1, 0, 0) - 1
}

// index is a transaction on the index file.
type index struct{ *sql.Tx }

const lockPatience = 30 * time.Second

var errForeign = errors.New("the index is not as this release writes it")

// withIndex runs use, and runs it again on a new file if the old one is unsound.
// The file is open only under the lock, so nobody has it open when it is replaced.
func withIndex(ctx context.Context, path string, use func(index) error) error {
	return withLock(ctx, path, func(path string) error {
		if err := transact(path, use); !unsound(err) {
			return err
		}
		if err := remove(path); err != nil {
			return err
		}
		return transact(path, use)
	})
}

// Forget removes an index, with what it holds of a session that is being deleted. The next search rebuilds it.
func Forget(ctx context.Context, path string) error { return withLock(ctx, path, remove) }

func remove(path string) error { return errors.Join(os.RemoveAll(path+"-journal"), os.RemoveAll(path)) }

func withLock(ctx context.Context, path string, f func(path string) error) error {
	path, err := filepath.Abs(path)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	defer lock.Close()
	wait, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if _, err := lock.TryLockContext(wait, 5*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another search to finish: %w", err)
	}
	return f(path)
}

func unsound(err error) bool {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB, codes.SQLITE_ERROR, codes.SQLITE_CONSTRAINT, codes.SQLITE_READONLY:
			return true
		}
	}
	return errors.Is(err, errForeign)
}

func transact(path string, use func(index) error) error {
	// SQLite would create the file readable by all. Its journal takes the file's mode.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err == nil {
		err = f.Close()
	}
	if err != nil {
		return err
	}
	source := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=secure_delete(1)&_pragma=synchronous(NORMAL)"}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after a commit
	x := index{tx}
	if err := x.prepare(); err != nil {
		return err
	}
	if err := use(x); err != nil {
		return err
	}
	return tx.Commit()
}

func (x index) prepare() error {
	var found int
	if err := x.QueryRow("PRAGMA user_version").Scan(&found); err != nil || found == version {
		return err
	} else if found != 0 {
		return errForeign
	}
	_, err := x.Exec(fmt.Sprint(schema, "PRAGMA user_version = ", version))
	return err
}

// collect reads each row of a query into the fields of a T.
func collect[T any](x index, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := x.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []T
	var row T
	for dest := fields(&row); rows.Next(); all = append(all, row) {
		if err := rows.Scan(dest...); err != nil {
			return nil, fmt.Errorf("%w: %w", errForeign, err)
		}
	}
	return all, rows.Err()
}
