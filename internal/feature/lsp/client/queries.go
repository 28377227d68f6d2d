package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Location is a range in a file. Its Path is empty if the server named something else.
type Location struct {
	Path  string
	Range Range
}

// Compare orders locations by file and start.
func (l Location) Compare(m Location) int {
	a, b := l.Range.Start, m.Range.Start
	return cmp.Or(strings.Compare(l.Path, m.Path), a.Line-b.Line, a.Character-b.Character)
}

// UnmarshalJSON reads a Location or a LocationLink.
func (l *Location) UnmarshalJSON(data []byte) error {
	var either struct {
		URI, TargetURI              string
		Range, TargetSelectionRange Range
	}
	err := json.Unmarshal(data, &either)
	*l = Location{pathOf(cmp.Or(either.URI, either.TargetURI)), cmp.Or(either.Range, either.TargetSelectionRange)}
	return err
}

func (l Location) params() object {
	params := named(l.Path)
	params["position"] = l.Range.Start
	return params
}

// call makes a request, and makes it again while the server says that it is overtaken.
func (s *Server) call(ctx context.Context, provider, method string, params object, result any) error {
	if !s.has(provider) {
		return &Refusal{methodNotFound, "it does not offer " + method}
	}
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		raw, err := s.conn.call(ctx, method, params)
		refusal, _ := errors.AsType[*Refusal](err)
		switch {
		case errors.Is(err, errBroken):
			<-s.ended
			return s.end
		case refusal != nil && (refusal.Code == contentModified || refusal.Code == serverCancelled):
			again := time.Now().Add(pause)
			if err := s.until(ctx, func() time.Time { return again }); err != nil {
				return err
			}
		case err != nil || len(raw) == 0:
			return err
		default:
			if err := json.Unmarshal(raw, result); err != nil {
				return fmt.Errorf("gave a malformed answer to %s: %w", method, err)
			}
			return nil
		}
	}
}

// Relation is a way in which places bear on a symbol.
type Relation string

// The relations.
const (
	Definition     Relation = "definition"
	Implementation Relation = "implementation"
	References     Relation = "references"
)

// Related returns the places that are so related to the symbol at a location.
func (s *Server) Related(ctx context.Context, r Relation, at Location) ([]Location, error) {
	params := at.params()
	if r == References {
		params["context"] = object{"includeDeclaration": true}
	}
	var found oneOrMore[Location]
	err := s.call(ctx, string(r), "textDocument/"+string(r), params, &found)
	return found, err
}

type oneOrMore[T any] []T

func (l *oneOrMore[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// Hover returns the type and documentation of the symbol at a location.
func (s *Server) Hover(ctx context.Context, at Location) (string, error) {
	var hover struct{ Contents oneOrMore[json.RawMessage] }
	err := s.call(ctx, "hover", "textDocument/hover", at.params(), &hover)
	var parts []string
	for _, part := range hover.Contents {
		parts = append(parts, cmp.Or(gjson.ParseBytes(part).Str, gjson.GetBytes(part, "value").Str))
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n")), err
}

// Call is a place where a function is called, and the function that it is in.
type Call struct {
	Location
	From string
}

// Callers returns the calls of the function at a location.
func (s *Server) Callers(ctx context.Context, at Location) (calls []Call, _ error) {
	var items []json.RawMessage
	if err := s.call(ctx, "callHierarchy", "textDocument/prepareCallHierarchy", at.params(), &items); err != nil {
		return nil, err
	}
	for _, item := range items {
		var incoming []struct {
			From       struct{ Name, URI string }
			FromRanges []Range
		}
		if err := s.call(ctx, "callHierarchy", "callHierarchy/incomingCalls", object{"item": item}, &incoming); err != nil {
			return nil, err
		}
		for _, in := range incoming {
			for _, r := range in.FromRanges {
				calls = append(calls, Call{Location{pathOf(in.From.URI), r}, in.From.Name})
			}
		}
	}
	return calls, nil
}

// Edit replaces a range.
type Edit struct {
	Range   Range
	NewText string
}

// Rename returns the edits, by path, that would rename the symbol at a location.
func (s *Server) Rename(ctx context.Context, at Location, name string) (map[string][]Edit, error) {
	var answer struct {
		Changes         map[string][]Edit
		DocumentChanges []struct {
			Kind         string
			TextDocument struct{ URI string }
			Edits        []Edit
		}
	}
	params := at.params()
	params["newName"] = name
	err := s.call(ctx, "rename", "textDocument/rename", params, &answer)
	edits := map[string][]Edit{}
	for _, change := range answer.DocumentChanges {
		if change.Kind != "" {
			return nil, &Refusal{Message: "this would create, move or delete files, which a rename cannot; do it by hand"}
		}
		path := pathOf(change.TextDocument.URI)
		edits[path] = append(edits[path], change.Edits...)
	}
	if len(edits) == 0 {
		for uri, list := range answer.Changes {
			edits[pathOf(uri)] = append(edits[pathOf(uri)], list...)
		}
	}
	return edits, err
}
