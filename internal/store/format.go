package store

import (
	"errors"
	"fmt"
)

// applicationID marks a SQLite file as a session: "Hedl".
const applicationID = 0x4865646c

// ErrNewer means that a later release wrote the file.
var ErrNewer = errors.New("written by a newer Heddle")

// migrations returns the steps from an empty file to the current format, whose
// version is their count. A step that has been released is never edited.
func migrations() []string {
	return []string{`
		CREATE TABLE head (id TEXT NOT NULL, epoch INTEGER NOT NULL) STRICT;
		INSERT INTO head VALUES (lower(hex(randomblob(16))), 0);
		CREATE TABLE entries (id INTEGER PRIMARY KEY, parent INTEGER NOT NULL, kind TEXT NOT NULL, ends TEXT, body TEXT NOT NULL) STRICT;
		CREATE UNIQUE INDEX outcomes ON entries (ends) WHERE ends IS NOT NULL;
		CREATE TABLE registers (key TEXT PRIMARY KEY, seq INTEGER NOT NULL, value TEXT NOT NULL) STRICT;
		CREATE TABLE trail (id INTEGER PRIMARY KEY, entry INTEGER NOT NULL, results INTEGER NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL) STRICT;
		CREATE TABLE usage (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;`,
	}
}

// version reads the file's format version, which is zero for an empty file.
func (r *Reader) version(newest int) (int, error) {
	var id, version, tables int
	err := r.scanOne(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`, nil, &id, &version, &tables)
	switch {
	case err != nil:
		return 0, err
	case id != applicationID && (id != 0 || tables > 0):
		return 0, errors.New("it is another program's database; choose another path")
	case version > newest:
		return 0, fmt.Errorf("%w (format %d; this release reads up to %d); upgrade Heddle to open it", ErrNewer, version, newest)
	}
	return version, nil
}

// migrate brings the file to the current format, inside the caller's transaction.
func (s *Store) migrate(steps []string) error {
	version, err := s.version(len(steps))
	if err != nil || version == len(steps) {
		return err
	}
	for i, step := range steps[version:] {
		if err := s.script(step); err != nil {
			return fmt.Errorf("migrate to format %d: %w", version+i+1, err)
		}
	}
	return s.script(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(steps)))
}
