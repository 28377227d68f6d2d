package labels

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/heddle-agent/heddle/record"
)

const (
	// A round makes at most roundCalls requests, and the next begins roundEvery after it, at the soonest.
	roundCalls = 4
	roundEvery = 2 * time.Second
	// strandEvery is the least time between two requests about one subagent.
	strandEvery = 10 * time.Second
	// After a round in which all failed there is a rest of firstRest, doubling to longestRest.
	firstRest, longestRest = 30 * time.Second, 10 * time.Minute
)

// pace is when labels were last asked for. A restart forgets it, which costs one early round.
type pace struct {
	round time.Time
	rest  time.Duration
	asked map[string]asked
}

// asked is the last request about a subagent, and how far that had got.
type asked struct {
	at   time.Time
	leaf record.EntryID
}

func (p pace) nextRound() time.Time { return p.round.Add(max(roundEvery, p.rest)) }

// plan chooses at most n of the working subagents, those that have waited longest. However
// many steps one has taken, it gets one request. It also says when one that is left out is due.
func (p pace) plan(working []record.StrandInfo, n int, now time.Time) (_ pace, chosen []record.StrandInfo, next time.Time) {
	p.round, p.asked = now, maps.Clone(p.asked)
	fresh := slices.DeleteFunc(slices.Clone(working), func(s record.StrandInfo) bool { return s.Leaf == p.asked[s.Name].leaf })
	slices.SortStableFunc(fresh, func(a, b record.StrandInfo) int { return p.asked[a.Name].at.Compare(p.asked[b.Name].at) })
	for _, s := range fresh {
		if at := p.asked[s.Name].at.Add(strandEvery); at.After(now) || len(chosen) == n {
			return p, chosen, later(at, now)
		}
		chosen, p.asked[s.Name] = append(chosen, s), asked{now, s.Leaf}
	}
	return p, chosen, time.Time{}
}

// after takes in how many of a round's requests were made, and how many failed.
func (p pace) after(made, failed int) pace {
	if failed < made {
		p.rest = 0
	} else if made > 0 {
		p.rest = min(cmp.Or(2*p.rest, firstRest), longestRest)
	}
	return p
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
