package paths

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

const maxShown = 50

// index is paths in the order that settles ties: shallowest first.
type index []entry

type entry struct {
	path string
	// folded is the path in lower case, and name the last part of that.
	folded, name string
	depth        int
}

func newIndex(paths []string) index {
	x := make(index, 0, len(paths))
	for _, path := range paths {
		if !utf8.ValidString(path) { // it could be neither sent nor typed
			continue
		}
		folded := strings.ToLower(path)
		bare := strings.TrimSuffix(folded, "/")
		x = append(x, entry{path, folded, bare[strings.LastIndexByte(bare, '/')+1:], strings.Count(bare, "/")})
	}
	slices.SortFunc(x, func(a, b entry) int {
		if a.depth != b.depth {
			return a.depth - b.depth
		} else if order := strings.Compare(a.folded, b.folded); order != 0 {
			return order
		}
		return cmp.Compare(a.path, b.path)
	})
	return x
}

// fit says how well a path matches, best first.
type fit int

const (
	isName fit = iota
	startsPath
	startsName
	inName
	inPath
	acrossName
	acrossPath
	unfit
)

func (x index) best(query string) []string {
	query = strings.TrimPrefix(strings.ToLower(query), "./")
	var found [unfit][]string
	for _, e := range x {
		if f := e.fit(query); f != unfit && len(found[f]) < maxShown {
			found[f] = append(found[f], e.path)
		}
	}
	all := append([]string{}, slices.Concat(found[:]...)...)
	return all[:min(len(all), maxShown)]
}

func (e entry) fit(query string) fit {
	switch {
	case !scattered(query, e.folded):
		return unfit
	case e.name == query:
		return isName
	case strings.HasPrefix(e.folded, query):
		return startsPath
	case strings.HasPrefix(e.name, query):
		return startsName
	case strings.Contains(e.name, query):
		return inName
	case strings.Contains(e.folded, query):
		return inPath
	case scattered(query, e.name):
		return acrossName
	}
	return acrossPath
}

// scattered reports whether text has the letters of query in that order.
func scattered(query, text string) bool {
	for _, r := range query {
		i := strings.IndexRune(text, r)
		if i < 0 {
			return false
		}
		text = text[i+1:] // the rest of a wide letter cannot match another
	}
	return true
}
