package mcp

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/heddle-agent/heddle/internal/clip"
)

// A search describes in full at most so many tools, in about so many bytes, and then names some more.
const mostDescribed, describedBytes, mostNamed = 5, 16 << 10, 30

// search returns the lines that answer a query.
func search(tools []Tool, query string) (lines []string) {
	found := rank(tools, query)
	switch {
	case len(tools) == 0:
		return []string{"There are no tools."}
	case len(terms(query)) == 0:
		return append([]string{"Search for a name to get its schema."}, outline(tools)...)
	case len(found) == 0:
		return []string{fmt.Sprintf("None of the %d tools matches; try other words, or no query to list them.", len(tools))}
	}
	n := 1
	for n < min(len(found), mostDescribed) && size(found[:n+1]) <= describedBytes {
		n++
	}
	for _, t := range found[:n] {
		lines = append(lines, t.Name, t.Description, "Arguments: "+string(t.Schema), "")
	}
	if rest := found[n:]; len(rest) > 0 {
		lines = append(lines, fmt.Sprintf("%d more match; search for a name to get its schema.", len(rest)))
		lines = append(lines, outline(rest[:min(len(rest), mostNamed)])...)
	}
	return lines
}

// outline gives a line to each tool, with the start of its description if they are not too many.
func outline(tools []Tool) (lines []string) {
	for _, t := range tools {
		if len(tools) <= 150 {
			t.Name += "  " + string(clip.Prefix([]byte(clip.Line(t.Description)), 100))
		}
		lines = append(lines, t.Name)
	}
	return lines
}

// rank returns the tools that a query names, or else those that have any of its
// words, best first. A word counts for more in a name, and the fewer tools have it.
func rank(tools []Tool, query string) []Tool {
	asked := strings.Fields(strings.ReplaceAll(query, ",", " "))
	named := slices.DeleteFunc(slices.Clone(tools), func(t Tool) bool { return !slices.Contains(asked, t.Name) })
	if len(named) > 0 {
		return named
	}
	scores, words := map[string]float64{}, terms(query)
	names, texts := make([][]string, len(tools)), make([][]string, len(tools))
	for i, t := range tools {
		names[i], texts[i] = terms(labelOf(t.Name)+" "+t.own), terms(t.Description)
		if slices.Contains(asked, t.own) {
			scores[t.Name] = 1
		}
	}
	for _, word := range words[:min(len(words), 32)] {
		hits := map[string]float64{}
		for i, t := range tools {
			if weight := 3*match(names[i], word) + match(texts[i], word); weight > 0 {
				hits[t.Name] = weight
			}
		}
		for name, weight := range hits {
			scores[name] += weight * math.Log(1+float64(len(tools))/float64(len(hits)))
		}
	}
	found := slices.DeleteFunc(slices.Clone(tools), func(t Tool) bool { return scores[t.Name] == 0 })
	slices.SortStableFunc(found, func(a, b Tool) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	return found
}

// match is 1 if word is among terms, and a half if it is only akin to one, as a plural is.
func match(terms []string, word string) (best float64) {
	for _, term := range terms {
		if term == word {
			return 1
		} else if len(word) >= 4 && strings.Contains(term, word) || len(term) >= 4 && strings.HasPrefix(word, term) {
			best = 0.5
		}
	}
	return best
}

// terms splits text into lower-case words, also where a capital follows a small letter.
func terms(text string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range text {
		if unicode.IsLower(last) && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number) })
}
