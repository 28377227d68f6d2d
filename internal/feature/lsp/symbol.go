package lsp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/feature/lsp/client"
	"github.com/heddle-agent/heddle/tool"
)

// Symbol names a symbol, such as "Get" or "Store.Get". Path narrows it to one that a
// file declares or else uses, and Line, from 1, to one on that line.
type Symbol struct {
	Name, Path string
	Line       int
}

// AmbiguousError lists the declarations that a name could mean.
type AmbiguousError struct {
	Name       string
	Candidates Places
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%q could be any of these; ask again with the path and line of one", e.Name)
}

// about finds the one symbol that is meant, and runs do at it.
func (s *Servers) about(ctx context.Context, symbol Symbol, do func(context.Context, *query, client.Location) error) error {
	n, ok := parseName(symbol.Name)
	switch {
	case !ok || len(symbol.Name) > 500:
		return errors.New(`give the symbol's name, such as "Get" or "Store.Get"`)
	case symbol.Line < 0 || symbol.Line > 0 && symbol.Path == "":
		return errors.New("a line counts from 1, and needs a path")
	}
	v, p, err := s.projectOf(ctx, &symbol.Path)
	if err == nil && symbol.Path == "" {
		p, err = v.declaring(ctx, n)
	}
	if err != nil {
		return err
	}
	return v.ask(ctx, p, func(ctx context.Context, q *query) error {
		found, err := q.find(ctx, n, symbol)
		switch {
		case err != nil:
			return err
		case len(found) > 1:
			return &AmbiguousError{symbol.Name, q.places(ctx, found, maxUses)}
		case len(found) == 0:
			q.empty = true
			return unknown(symbol, q.caveat())
		}
		if _, err := q.open(ctx, found[0].Path); err != nil {
			return err
		}
		return do(ctx, q, found[0].Location)
	})
}

func unknown(symbol Symbol, caveat string) error {
	where := "the project"
	if symbol.Line > 0 {
		where = fmt.Sprint("line ", symbol.Line)
	} else if symbol.Path != "" {
		where = "that file"
	}
	return errors.New(strings.TrimSpace(fmt.Sprintf("%s has no symbol %q; find it with grep, and give its path and line. %s", where, symbol.Name, caveat)))
}

// projectOf returns the calling strand's view and, unless it is empty, resolves a path and returns its project.
func (s *Servers) projectOf(ctx context.Context, path *string) (v *view, p project, err error) {
	dir := tool.CallFrom(ctx).Dir
	if v, err = s.view(ctx, dir); err != nil || *path == "" {
		return v, p, err
	}
	source, err := s.files.Source(ctx, s.at(dir).Abs(*path))
	if *path = source.Path; err == nil {
		p, err = v.owner(source.Path)
	}
	return v, p, err
}

// declaring returns the project to ask about a name that came with no path.
func (v *view) declaring(ctx context.Context, n name) (best project, _ error) {
	projects, err := v.mentioning(ctx, n.word)
	switch {
	case err != nil:
		return best, err
	case len(projects) == 1:
		return projects[0], nil
	case len(projects) > maxRunning/2:
		return best, fmt.Errorf("%d projects mention %q; give the path of a file that has it", len(projects), n.word)
	}
	var all Places
	for _, p := range projects {
		var here Places
		if err := v.ask(ctx, p, func(ctx context.Context, q *query) error {
			found, err := q.find(ctx, n, Symbol{})
			here, q.empty = q.places(ctx, found, maxUses), err == nil && len(found) == 0
			return err
		}); err != nil {
			return best, fmt.Errorf("%w. With a path, only that file's server is asked", err)
		}
		for _, place := range here.List {
			if own, _ := v.owner(place.Path); best.Language == nil || own == p {
				best = p
			}
			if !slices.Contains(all.List, place) {
				all.List = append(all.List, place)
			}
		}
		all.More += here.More
	}
	if len(all.List) == 0 {
		return best, unknown(Symbol{Name: n.written}, "")
	} else if len(all.List) > 1 {
		return best, &AmbiguousError{n.written, all}
	}
	return best, nil
}
