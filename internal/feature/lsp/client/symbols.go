package client

import (
	"context"
	"slices"
	"strings"
)

// Symbol is a declaration. Its name is at the start of its location, or is the first such word after that.
type Symbol struct {
	Location
	Name, Kind, Detail string
	// Container names what it is declared in, and Depth counts those.
	Container string
	Depth     int
}

// symbol is a DocumentSymbol, a SymbolInformation or a WorkspaceSymbol.
type symbol struct {
	Name, Detail, ContainerName string
	Kind                        int
	Location                    *Location
	SelectionRange              Range
	Children                    []symbol
}

const kinds = "symbol file module namespace package class method property field constructor enum interface function variable " +
	"constant string number boolean array object key null member struct event operator parameter"

// flatten lists symbols in order of place, each before what it holds.
func flatten(symbols []symbol, in Symbol) (all []Symbol) {
	place := func(s symbol) Location {
		if s.Location != nil {
			return *s.Location
		}
		return Location{in.Path, s.SelectionRange}
	}
	if len(symbols) == 0 {
		return nil
	}
	slices.SortStableFunc(symbols, func(a, b symbol) int { return place(a).Compare(place(b)) })
	names := strings.Fields(kinds)
	for _, s := range symbols {
		if s.Kind < 0 || s.Kind >= len(names) {
			s.Kind = 0
		}
		one := Symbol{place(s), s.Name, names[s.Kind], s.Detail, in.Container + " " + in.Name + " " + s.ContainerName, in.Depth + 1}
		all = append(append(all, one), flatten(s.Children, one)...)
	}
	return all
}

// Outline returns what a file declares.
func (s *Server) Outline(ctx context.Context, path string) ([]Symbol, error) {
	var symbols []symbol
	err := s.call(ctx, "documentSymbol", "textDocument/documentSymbol", named(path), &symbols)
	return flatten(symbols, Symbol{Location: Location{Path: path}, Depth: -1}), err
}

// Search returns the project's declarations whose names are like name.
func (s *Server) Search(ctx context.Context, name string) ([]Symbol, error) {
	var symbols []symbol
	err := s.call(ctx, "workspaceSymbol", "workspace/symbol", object{"query": name}, &symbols)
	return flatten(symbols, Symbol{Depth: -1}), err
}
