package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-agent/heddle/internal/frame"
	"github.com/heddle-agent/heddle/record"
)

// Limits on a session's schedules, apart from those of a file.
const (
	maxActive, maxModelActive = 32, 8
	maxText                   = 4000
	// maxEnded is how many are remembered once they have ended.
	maxEnded = 32
)

// ledger is all that the feature stores. Its methods are pure, and return a new one.
type ledger struct {
	Entries []entry `json:"entries"`
	// Made counts the ids that have been given out.
	Made int `json:"made,omitempty"`
	// Wakes counts the runs that the model's own schedules may have started since a person's
	// input, and Seen is the entry up to which such an input has been looked for.
	Wakes int            `json:"wakes,omitempty"`
	Seen  record.EntryID `json:"seen,omitempty"`
	// Woke is the time of the latest such wake.
	Woke time.Time `json:"woke,omitzero"`
}

type entry struct {
	record.Schedule
	// Key is that of the call or request that made it.
	Key string `json:"key,omitempty"`
}

func (e entry) active() bool { return e.Status == record.ScheduleActive }

// inFile reports whether the configuration had it when that was last read.
func (e entry) inFile() bool {
	return e.Origin == record.FromConfig && e.Status != record.ScheduleRemoved
}

func (e entry) ended(why record.ScheduleStatus) entry {
	e.Status, e.Next = why, time.Time{}
	return e
}

// after moves e on to its first occurrence after t. If it has none, it ends for that reason.
func (e entry) after(t time.Time, why record.ScheduleStatus) entry {
	p, bad := parse(e.Timing, e.Created)
	if bad != nil { // its zone has left the machine
		return e.ended(record.ScheduleExpired)
	}
	if e.Status, e.Next, e.Expires = record.ScheduleActive, p.next(t), p.until.UTC(); e.Next.IsZero() {
		return e.ended(why)
	}
	return e
}

func (l ledger) find(match func(entry) bool) (entry, bool) {
	if i := slices.IndexFunc(l.Entries, match); i >= 0 {
		return l.Entries[i], true
	}
	return entry{}, false
}

func named(id string) func(entry) bool { return func(e entry) bool { return e.ID == id } }

func (l ledger) count(match func(entry) bool) (n int) {
	for _, e := range l.Entries {
		if match(e) {
			n++
		}
	}
	return n
}

// put adds or replaces an entry, and forgets the oldest of those that have ended if they are too many.
func (l ledger) put(e entry) ledger {
	l.Entries = slices.Clone(l.Entries)
	if i := slices.IndexFunc(l.Entries, named(e.ID)); i >= 0 {
		l.Entries[i] = e
	} else {
		l.Entries = append(l.Entries, e)
	}
	over := func(old entry) bool { return !old.active() && !old.inFile() && old.ID != e.ID }
	if l.count(over) >= maxEnded {
		i := slices.IndexFunc(l.Entries, over)
		l.Entries = slices.Delete(l.Entries, i, i+1)
	}
	return l
}

func (l ledger) list() (all []record.Schedule) {
	for _, e := range l.Entries {
		all = append(all, e.Schedule)
	}
	return all
}

// due is the next occurrence of any schedule, or zero.
func (l ledger) due() (first time.Time) {
	for _, e := range l.Entries {
		if e.active() && (first.IsZero() || e.Next.Before(first)) {
			first = e.Next
		}
	}
	return first
}

// add takes a person's or a model's schedule, or says why not.
func (l ledger) add(e entry, now time.Time) (ledger, entry, error) {
	life, most := longestLife+day, maxActive
	if e.Origin == record.FromModel {
		life, most = usualLife, maxModelActive
	}
	e.Text, e.Timing, e.Created = strings.TrimSpace(e.Text), tidy(e.Timing), now
	p, bad := parse(e.Timing, now)
	switch e = e.after(now, record.ScheduleExpired); {
	case bad != nil:
		return l, e, record.Invalidf("%v", bad)
	case e.Text == "" || len(e.Text) > maxText:
		return l, e, record.Invalidf("a schedule needs a text of 1 to %d bytes; a longer one can go in a file that it names", maxText)
	case !p.once.IsZero() && !p.once.After(now):
		return l, e, record.Invalidf("that time has passed; it is now %s", stamp(now, e.Timing.Zone))
	case !e.active():
		return l, e, record.Invalidf("it would expire at %s, before it had fired; give a later until", stamp(p.until, e.Timing.Zone))
	case cmp.Or(p.once, p.until).Sub(now) > life:
		return l, e, record.Invalidf("a schedule can reach only as far as %s; give an earlier time", stamp(now.Add(life), e.Timing.Zone))
	case l.count(func(other entry) bool { return other.active() && other.Origin == e.Origin }) >= most:
		return l, e, record.Invalidf("%d such schedules are active, which is the most; cancel one first", most)
	}
	// Or else a single time that is set anew at each wake would get round the shortest interval.
	if soonest := l.Woke.Add(minInterval); e.Origin == record.FromModel && e.Wake && !p.once.IsZero() && e.Next.Before(soonest) {
		e.Next = soonest
	}
	l.Made++
	e.ID = strconv.Itoa(l.Made)
	return l.put(e), e, nil
}

// follow brings the configured schedules into line with their file, and ends any whose time
// has run out. It reports whether that changed anything.
func (l ledger) follow(file []record.Schedule, now time.Time) (_ ledger, changed bool) {
	for _, e := range l.Entries {
		if e.inFile() && !slices.ContainsFunc(file, func(s record.Schedule) bool { return s.ID == e.ID }) {
			l, changed = l.put(e.ended(record.ScheduleRemoved)), true
		} else if e.active() && now.After(e.Expires.Add(grace)) {
			l, changed = l.put(e.ended(record.ScheduleExpired)), true
		}
	}
	for _, s := range file {
		old, _ := l.find(named(s.ID))
		e := old
		e.ID, e.Text, e.Timing, e.By, e.Origin, e.Wake = s.ID, s.Text, tidy(s.Timing), s.By, record.FromConfig, true
		if !old.inFile() || e.Timing != old.Timing {
			// However it is edited and wherever the clock is, what has fired stays behind it.
			e.Created = now
			e = e.after(later(now, old.Last), record.ScheduleExpired)
		}
		if e != old {
			l, changed = l.put(e), true
		}
	}
	return l, changed
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// stamp writes a time as a zone's clocks show it.
func stamp(t time.Time, zone string) string {
	if in, ok := loadZone(zone); ok {
		t = t.In(in)
	}
	return t.Format("Mon 2006-01-02 15:04 MST")
}

// describe is for the model.
func describe(e entry) string {
	whose := map[record.Origin]string{record.FromModel: "yours", record.FromPerson: "the user's", record.FromConfig: "the user's"}[e.Origin]
	line := fmt.Sprintf("%s (%s), next at %s, expiring %s", e.ID, whose, stamp(e.Next, e.Timing.Zone), stamp(e.Expires, e.Timing.Zone))
	return line + ":\n" + frame.Data("schedule "+e.ID, fmt.Sprintf("%.200s", e.Text))
}
