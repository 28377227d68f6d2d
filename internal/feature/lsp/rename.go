package lsp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/heddle-agent/heddle/internal/feature/lsp/client"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

const maxRenamed, planLength = 1000, 8

// Renaming is what a rename would do, or did.
type Renaming struct {
	// Plan identifies these very changes to these very files.
	Plan  string
	Files []record.FileChange
	// Lines has each line that changes, as it will be.
	Lines Places
}

// Rename works out how to rename a symbol. Given the Plan of such a preview, it makes those changes, all or none.
func (s *Servers) Rename(ctx context.Context, symbol Symbol, to, plan string) (r Renaming, _ error) {
	call := tool.CallFrom(ctx)
	if to = strings.TrimSpace(to); to == "" || len(to) > 500 || strings.ContainsFunc(to, unicode.IsSpace) {
		return r, errors.New("a rename needs a new_name, with no spaces")
	} else if plan != "" && !s.mayEdit(call.Strand) {
		return r, errors.New("you have no tool that edits files, so you can only preview a rename. Nothing was changed")
	}
	splice, before := workspace.Splice{Key: call.Key, Preview: true}, map[string]*client.Text{}
	if err := s.about(ctx, symbol, func(ctx context.Context, q *query, at client.Location) (err error) {
		if splice.Files, err = q.renamed(ctx, symbol, at, to); err == nil {
			clear(before) // of an earlier attempt
			r.Lines = Places{Caveat: q.scope()}
			for _, f := range splice.Files {
				before[f.Path] = q.file(ctx, f.Path).text
				r.Lines.add(changedLines(f, before[f.Path], maxPlaces-len(r.Lines.List)))
			}
		}
		return err
	}); err != nil {
		return Renaming{}, err
	}
	changes, err := s.files.Splice(ctx, splice)
	switch {
	case err != nil:
		return Renaming{}, err
	case len(changes.Files) == 0:
		return Renaming{}, errors.New("the rename would change nothing")
	}
	if r.Plan, r.Files = changes.Digest[:planLength], changes.Files; plan == "" {
		return r, nil
	} else if !strings.EqualFold(strings.TrimSpace(plan), r.Plan) {
		return Renaming{}, errors.New("this is not the rename that was previewed, or its files have changed since; preview it again. Nothing was changed")
	}
	splice.Preview = false
	if changes, err = s.files.Splice(ctx, splice); err != nil {
		return Renaming{}, err
	}
	s.edited(ctx, call, before)
	r.Files = changes.Files
	return r, nil
}

// mayEdit keeps a strand that was given no way to edit from finding one here.
func (s *Servers) mayEdit(strand string) bool {
	if s.config.NoEdits || s.session == nil {
		return !s.config.NoEdits
	}
	info, err := s.session.On(strand).Info()
	return err == nil && (info.Config.Tools == nil || slices.Contains(info.Config.Tools, editTool))
}

// renamed returns a rename's changes. They count only if the server worked them out from
// our own text of each file, so the query starts over until all of those are open.
func (q *query) renamed(ctx context.Context, symbol Symbol, at client.Location, to string) (files []workspace.FileSpans, _ error) {
	// Where a name is imported, some servers would only give it an alias.
	n, _ := parseName(symbol.Name)
	if declared, err := q.distinct(ctx, n, []finding{{Location: at}}); err != nil {
		return nil, err
	} else if len(declared) > 0 {
		at = declared[0].Location
		_, _ = q.open(ctx, at.Path) // it has just been read
	}
	for range maxAttempts {
		edits, err := q.server.Rename(ctx, at, to)
		if q.empty = err == nil && len(edits) == 0; q.empty {
			return nil, errors.New(strings.TrimSpace("the server cannot rename this. " + q.caveat()))
		} else if err != nil {
			return nil, err
		} else if len(edits) > maxRenamed {
			return nil, fmt.Errorf("the rename would change %d files, and the limit is %d; use a command", len(edits), maxRenamed)
		}
		exact, spans := true, map[string][]workspace.Span{}
		for name, list := range edits {
			had := q.server.Has(name)
			f, err := q.open(ctx, name)
			if err != nil {
				return nil, errors.New("the rename would change a file that may not be read. Nothing was changed")
			}
			exact = exact && had != nil && had.String() == f.text.String()
			for _, e := range list {
				spans[f.Path] = append(spans[f.Path], workspace.Span{Start: f.text.Offset(e.Range.Start), End: f.text.Offset(e.Range.End), New: e.NewText})
			}
			q.read[f.Path] = f // which a link may have led to
		}
		if exact {
			for _, name := range slices.Sorted(maps.Keys(spans)) {
				slices.SortStableFunc(spans[name], func(a, b workspace.Span) int { return a.Start - b.Start })
				files = append(files, workspace.FileSpans{Path: name, Seen: q.read[name].Digest, Spans: slices.Compact(spans[name])})
			}
			return files, nil
		}
	}
	return nil, errAgain
}

// changedLines returns the first most of the lines that spans change, as they will be.
func changedLines(f workspace.FileSpans, before *client.Text, most int) (p Places) {
	var after strings.Builder
	var starts []int
	done := 0
	for _, s := range f.Spans {
		after.WriteString(before.String()[done:max(done, s.Start)]) // the workspace refuses an overlap
		starts, done = append(starts, after.Len()), max(done, s.End)
		after.WriteString(s.New)
	}
	text, last := client.NewText(after.String()+before.String()[done:]), -1
	for _, start := range starts {
		switch at := text.Position(start); {
		case at.Line == last:
		case len(p.List) == most:
			p.More, last = p.More+1, at.Line
		default:
			p.List, last = append(p.List, placeIn(f.Path, text, at)), at.Line
		}
	}
	return p
}
