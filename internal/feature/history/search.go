package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
)

// FTS5's own ranking visits every match, which for a common word is most of the
// index. So a search takes a bounded number of candidates, and ranks those itself.
const (
	candidates = 100
	// A term with this many matches counts as common.
	common = 300
)

// search ranks the chunks that have every term or, if those are many, the
// latest of them. If they are few it adds the chunks that have the rarest terms.
func (x index) search(q query, this int64) (findings, error) {
	uses := make([][]key, len(q))
	weights := make([]float64, len(q))
	for i, t := range q {
		var err error
		if uses[i], err = x.latest(t.match(), 0, math.MaxInt64, common); err != nil {
			return findings{}, err
		}
		weights[i] = math.Log1p(common / float64(len(uses[i])+1))
	}
	// If one term is rare, its uses include every chunk that has all of them.
	keys, crowded := slices.MinFunc(uses, func(a, b []key) int { return len(a) - len(b) }), false
	if len(keys) == common {
		var err error
		if keys, err = x.latestWithAll(q, this); err != nil {
			return findings{}, err
		}
		crowded = len(keys) >= candidates
	}
	if !crowded {
		keys = append(keys, weightiest(uses, weights)...)
	}
	list, err := json.Marshal(keys)
	if err != nil {
		return findings{}, err
	}
	hits, err := collect(x, func(h *hit) []any { return []any{&h.key, &h.session, &h.start, &h.label, &h.text} },
		fmt.Sprintf(`SELECT key, id, start, label, text FROM chunks JOIN sessions ON number = key >> %d
			WHERE key IN (SELECT value FROM json_each(?))`, entryBits+placeBits), string(list))
	return findings{rank(hits, q, weights, this), this, crowded}, err
}

// latest lists the greatest keys that match, from first to last.
func (x index) latest(match string, first, last key, limit int) ([]key, error) {
	return collect(x, func(k *key) []any { return []any{k} },
		"SELECT rowid FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?", match, first, last, limit)
}

// latestWithAll lists the latest chunks that have every term, and this session's latest.
func (x index) latestWithAll(q query, this int64) ([]key, error) {
	keys, err := x.latest(q.match(), 0, math.MaxInt64, candidates)
	first, last := keysOf(this)
	if err != nil || len(keys) < candidates || keys[0] <= last {
		return keys, err // none of this session's was crowded out by a later session's
	}
	own, err := x.latest(q.match(), first, last, candidates)
	return append(keys, own...), err
}

// weightiest lists the chunks whose terms weigh most.
func weightiest(uses [][]key, weights []float64) (best []key) {
	type weighed struct {
		key key
		sum float64
	}
	sums := map[key]float64{}
	for i, keys := range uses {
		for _, k := range keys {
			sums[k] += weights[i]
		}
	}
	chunks := make([]weighed, 0, len(sums))
	for k, sum := range sums {
		chunks = append(chunks, weighed{k, sum})
	}
	slices.SortFunc(chunks, func(a, b weighed) int { return cmp.Or(cmp.Compare(b.sum, a.sum), cmp.Compare(b.key, a.key)) })
	for _, c := range chunks[:min(len(chunks), candidates)] {
		best = append(best, c.key)
	}
	return best
}
