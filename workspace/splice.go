package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace/internal/edit"
	"github.com/heddle-agent/heddle/workspace/internal/replace"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

// Source is the whole text of a file, for a program to read.
type Source struct {
	Path string
	// Text is UTF-8, with the file's own line endings and no byte order mark. A byte that is not UTF-8 is "?".
	Text string
	// Plain says that Text is the file's very bytes.
	Plain  bool
	Digest Digest
}

// Splice asks for changes to several files of one workspace or tree: all of them, or none. It takes no rights.
type Splice struct {
	Key   string
	Files []FileSpans
	// Preview returns the changes, with their whole diffs, and does not make them.
	Preview bool
}

// FileSpans is the changes to one file, in order. Seen must be its digest, or the error is a [StaleError].
type FileSpans struct {
	Path  string
	Seen  Digest
	Spans []Span
}

// Span replaces the bytes from Start to End of a [Source]'s text. New lines end as most of the file's do.
type Span = edit.Span

// Source implements [Workspace].
func (l *Local) Source(ctx context.Context, path string) (Source, error) {
	l, err := l.at(ctx, path)
	if err != nil {
		return Source{}, err
	}
	at, err := l.resolve(path, sandbox.Read)
	if err != nil {
		return Source{}, err
	}
	v, err := l.version(at)
	if err != nil {
		return Source{}, err
	}
	text, plain, err := edit.Text(v.name, v.content)
	return Source{at.Name, text, plain, v.digest}, err
}

func (l *Local) version(at sandbox.Path) (version, error) {
	f, err := l.openResolved(at)
	if err != nil {
		return version{}, err
	}
	defer f.Close()
	return readVersion(f)
}

// Splice implements [Workspace].
func (l *Local) Splice(ctx context.Context, request Splice) (record.FileChanges, error) {
	return l.splice(ctx, request, func(_ []spliced, apply func()) error { apply(); return nil })
}

// spliced is a file, and what it is to become.
type spliced struct {
	at     sandbox.Path
	before version
	after  []byte
}

// splice has around make the changes to the workspace's own files, as a [recorder] does.
func (l *Local) splice(ctx context.Context, request Splice, around func([]spliced, func()) error) (none record.FileChanges, _ error) {
	if len(request.Files) == 0 {
		return none, nil
	}
	in, err := l.at(ctx, request.Files[0].Path)
	if err != nil {
		return none, refusal(err)
	}
	files, err := in.planSplice(request.Files)
	if err != nil {
		return none, refusal(err)
	}
	var failure error
	switch apply := func() { failure = in.replaceAll(ctx, files) }; {
	case request.Preview:
		return reportSplice(files, edit.WholeDiff), nil
	case in != l:
		apply()
	default:
		if err := around(files, apply); err != nil {
			return none, refusal(fmt.Errorf("cannot save the files for a rewind: %w", err))
		}
	}
	if failure != nil {
		return none, failure
	}
	return reportSplice(files, edit.Diff), nil
}

func (l *Local) planSplice(wanted []FileSpans) (files []spliced, err error) {
	named := map[string]bool{}
	for _, w := range wanted {
		var f spliced
		if f.at, err = l.resolve(w.Path, sandbox.Write); err != nil {
			return nil, err
		} else if f.before, err = l.version(f.at); err != nil {
			return nil, err
		} else if f.before.digest != w.Seen {
			return nil, &StaleError{Path: f.at.Name, Changed: true}
		} else if named[f.at.Name] {
			return nil, fmt.Errorf("%s is named twice", f.before.name)
		}
		named[f.at.Name] = true
		if f.after, err = edit.Splice(f.before.name, f.before.content, w.Spans); err != nil {
			return nil, err
		} else if digestOf(f.after) != f.before.digest {
			files = append(files, f)
		}
	}
	slices.SortFunc(files, func(a, b spliced) int { return strings.Compare(a.before.name, b.before.name) })
	return files, nil
}

func reportSplice(files []spliced, diff func(name string, before, after []byte) string) (changes record.FileChanges) {
	hash := sha256.New()
	for _, f := range files {
		fmt.Fprintf(hash, "%q %s %s\n", f.at.Name, f.before.digest, digestOf(f.after))
		changes.Files = append(changes.Files, record.FileChange{Path: f.before.name, Action: record.FileModify, Diff: diff(f.before.name, f.before.content, f.after)})
	}
	changes.Digest = fmt.Sprintf("%x", hash.Sum(nil))
	return changes
}

// replaceAll replaces each file, and if one fails, puts back those before it.
func (l *Local) replaceAll(ctx context.Context, files []spliced) error {
	swap := func(ctx context.Context, at sandbox.Path, from Digest, to []byte) error {
		_, err := l.replace(ctx, at, false, func(now version) ([]byte, error) {
			if now.digest != from {
				return nil, replace.ErrChanged
			}
			return to, nil
		})
		if errors.Is(err, replace.ErrChanged) {
			return &StaleError{Path: at.Name, Changed: true}
		}
		return err
	}
	for i, f := range files {
		err := swap(ctx, f.at, f.before.digest, f.after)
		if err == nil {
			continue
		}
		var left []string
		for _, done := range files[:i] {
			if swap(context.WithoutCancel(ctx), done.at, digestOf(done.after), done.before.content) != nil {
				left = append(left, done.before.name)
			}
		}
		if left != nil {
			return fmt.Errorf("%v; and these were changed and could not be put back: %s", err, strings.Join(left, ", ")) //nolint:errorlint // no longer a refusal
		}
		return refusal(err)
	}
	return nil
}

// Splice implements [Workspace]. Its intent also has what each file is to become, so that one cut short by a crash is finished.
func (j *Journal) Splice(ctx context.Context, request Splice) (record.FileChanges, error) {
	return j.splice(ctx, request, func(files []spliced, apply func()) error {
		return j.recorded(ctx, func() (r snapshot.Record, err error) {
			changes := make([]snapshot.Change, len(files))
			for i, f := range files {
				changes[i].Path = f.before.name
			}
			r, err = j.intents(changes)
			for i := 0; i < len(files) && err == nil; i++ {
				c := &r.Changes[i]
				if c.After = c.Before; c.Before.Sum == snapshot.SumOf(files[i].before.content) {
					c.After.Sum = snapshot.SumOf(files[i].after)
					c.After, err = j.store.Keep(c.After, files[i].after)
				}
			}
			r.Key = allOrNone
			return r, err
		}, apply)
	})
}

// allOrNone is the key of an intent that must be carried through.
const allOrNone = "all or none"
