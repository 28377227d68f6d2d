package history

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
)

// cursor is how far a session has been indexed.
type cursor struct {
	id     string
	number int64
	last   record.EntryID
	// mark is the time of the entry last. It shows when a file was replaced, as by a backup.
	mark int64
	// stamp is the state of the session's files when all of it was indexed, or "".
	stamp string
}

// file is a session as a stat shows it.
type file struct {
	Source
	changed time.Time
	stamp   string
}

// Two writes closer together than this may leave a file with the same time.
const clockGrain = 2 * time.Second

func stat(s Source) file {
	f := file{Source: s}
	for _, path := range []string{s.File, s.File + "-wal"} {
		// Readers leave an empty log behind.
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			f.stamp += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
			if info.ModTime().After(f.changed) {
				f.changed = info.ModTime()
			}
		}
	}
	if time.Since(f.changed).Abs() < clockGrain {
		f.stamp = ""
	}
	return f
}

// gaps are the sessions that a search does not wholly cover.
type gaps struct{ behind, unreadable []string }

func (g gaps) String() string {
	var s string
	if len(g.behind) > 0 {
		s += "\nNot yet fully indexed: " + some(g.behind) + ". Search again to cover more."
	}
	if len(g.unreadable) > 0 {
		s += "\nCould not be read to the end: " + some(g.unreadable) + "."
	}
	return s
}

func some(ids []string) string {
	const most = 5
	if len(ids) > most {
		return fmt.Sprintf("%s and %d more", some(ids[:most]), len(ids)-most)
	}
	return "session " + strings.Join(ids, ", ")
}

// catchUp indexes what is new until the deadline: this session first, then the latest.
func (x index) catchUp(ctx context.Context, sources []Source, this string, deadline time.Time) (map[string]cursor, gaps, error) {
	var files []file
	for _, s := range sources {
		files = append(files, stat(s))
	}
	slices.SortStableFunc(files, func(a, b file) int { return a.changed.Compare(b.changed) })
	known, err := x.enrol(files)
	if err != nil {
		return nil, gaps{}, err
	}
	slices.Reverse(files)
	if i := slices.IndexFunc(files, func(f file) bool { return f.ID == this }); i > 0 {
		first := files[i]
		files = slices.Insert(slices.Delete(files, i, i+1), 0, first)
	}
	var g gaps
	// However late it is, a search indexes something, so that repeating it gets somewhere.
	advanced := false
	late := func() bool { return ctx.Err() != nil || advanced && time.Now().After(deadline) }
	for _, f := range files {
		was := known[f.ID]
		if f.stamp != "" && f.stamp == was.stamp {
			continue
		}
		err := errLate
		if !late() {
			err = x.follow(ctx, f, was, func() bool { advanced = true; return late() })
		}
		switch {
		case errors.Is(err, errLate):
			g.behind = append(g.behind, f.ID)
		case errors.Is(err, errUnreadable):
			g.unreadable = append(g.unreadable, f.ID)
		case err != nil:
			return nil, gaps{}, err
		}
	}
	return known, g, nil
}

// enrol numbers the sessions that are new, in order, and purges those that are gone.
func (x index) enrol(files []file) (map[string]cursor, error) {
	all, err := collect(x, func(c *cursor) []any { return []any{&c.id, &c.number, &c.last, &c.mark, &c.stamp} },
		"SELECT id, number, last, mark, stamp FROM sessions")
	if err != nil {
		return nil, err
	}
	known := map[string]cursor{}
	for _, f := range files {
		known[f.ID] = cursor{id: f.ID}
	}
	var gone []int64
	for _, c := range all {
		if _, exists := known[c.id]; exists {
			known[c.id] = c
		} else if _, err := x.Exec("DELETE FROM sessions WHERE number = ?", c.number); err != nil {
			return nil, err
		} else {
			gone = append(gone, c.number)
		}
	}
	if err := x.purge(gone...); err != nil {
		return nil, err
	}
	for _, f := range files {
		if c := known[f.ID]; c.number == 0 {
			if err := x.QueryRow("INSERT INTO sessions (id) VALUES (?) RETURNING number", f.ID).Scan(&c.number); err != nil {
				return nil, err
			}
			known[f.ID] = c
		}
	}
	return known, nil
}

// purge leaves no word of these sessions in the file.
func (x index) purge(sessions ...int64) error {
	if len(sessions) == 0 {
		return nil
	}
	for _, number := range sessions {
		first, last := keysOf(number)
		if _, err := x.Exec(`DELETE FROM words WHERE rowid IN (SELECT key FROM chunks WHERE key BETWEEN ?1 AND ?2);
			DELETE FROM chunks WHERE key BETWEEN ?1 AND ?2`, first, last); err != nil {
			return err
		}
	}
	// Until its segments are merged, FTS5 only marks rows as deleted.
	_, err := x.Exec("INSERT INTO words (words) VALUES ('optimize')")
	return err
}

var (
	errLate       = errors.New("out of time")
	errUnreadable = errors.New("the session cannot be read")
)

// follow indexes a session's new entries, asking late after each.
func (x index) follow(ctx context.Context, f file, was cursor, late func() bool) error {
	session, err := heddle.Inspect(ctx, f.File)
	if errors.Is(err, heddle.ErrEmpty) {
		return nil
	} else if err != nil {
		return errUnreadable
	}
	defer session.Close()
	c := was
	if c.last > 0 {
		if e, err := session.Entry(c.last); err != nil || e.Time.UnixNano() != c.mark {
			if err := x.purge(c.number); err != nil {
				return err
			}
			c.last = 0
		}
	}
	add, err := x.adder(c.number)
	if err != nil {
		return err
	}
	var stopped error
	for e, err := range session.Entries(c.last) {
		if err != nil {
			stopped = errUnreadable
			break
		} else if err := add(e); err != nil {
			return err
		}
		if c.last, c.mark = e.ID, e.Time.UnixNano(); late() {
			stopped = errLate
			break
		}
	}
	if c.stamp = f.stamp; stopped != nil {
		c.stamp = ""
	}
	if c != was {
		if _, err := x.Exec("UPDATE sessions SET last = ?, mark = ?, stamp = ? WHERE number = ?", c.last, c.mark, c.stamp, c.number); err != nil {
			return err
		}
	}
	return stopped
}

// adder returns what indexes one entry of a session. Its statements end with the transaction.
func (x index) adder(session int64) (func(record.Entry) error, error) {
	putChunk, err := x.Prepare("INSERT INTO chunks VALUES (?, ?, ?, ?)")
	putWords, wordsErr := x.Prepare("INSERT INTO words (rowid, text) VALUES (?, ?)")
	return func(e record.Entry) error {
		place := 0
		for start, text := range chunks(searchable(e)) {
			k := newKey(session, e.ID, place)
			if _, err := putChunk.Exec(k, start, label(e), text); err != nil {
				return err
			}
			if _, err := putWords.Exec(k, strings.Join(wordList(text), " ")); err != nil {
				return err
			}
			if place++; place == 1<<placeBits {
				break
			}
		}
		return nil
	}, errors.Join(err, wordsErr)
}

const (
	chunkSize    = 2 << 10
	chunkOverlap = 256
)

// chunks cuts text into pieces, which bounds the cost of ranking a match. They
// overlap, so a word or phrase that one cuts through is whole in the next.
func chunks(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for start := 0; start < len(text); {
			end := boundary(text, start+chunkSize)
			if !yield(start, text[start:end]) || end == len(text) {
				return
			}
			start = boundary(text, end-chunkOverlap)
		}
	}
}
