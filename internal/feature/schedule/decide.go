package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-agent/heddle/internal/frame"
	"github.com/heddle-agent/heddle/record"
)

const (
	// grace is how long after its time a fire is still on time.
	grace = time.Minute
	// maxWakes is how often a model may wake itself between two inputs from people.
	// Expiry alone would not bound that, since each run can make a new schedule.
	maxWakes = 200
)

// scene is what a decision knows of the main strand and of the user's wishes.
type scene struct {
	Wishes
	// busy says that a run is open, holding that an abort has left others' inputs queued, and stopped that the last run did not complete.
	busy, holding, stopped bool
	// queued and unread have the text of earlier fires: those in the queue, and those in the history with no reply since.
	queued, unread []string
	// stale numbers the fires that an abort has left in the queue, if nothing else is there. The next fire withdraws them.
	stale []int
	// passing says that the process ends with the open run, so that a run which it started would be cut off.
	passing bool
}

// fire is a delivery to the main strand.
type fire struct {
	how  record.Delivery
	text string
}

// decide settles the schedules that are due. However many occurrences one has missed, it fires once at most.
func decide(l ledger, s scene, now time.Time) (_ ledger, fires []fire, changed bool) {
	l, changed = l.follow(s.Configured, now)
	for _, e := range l.Entries {
		if !e.active() || e.Next.After(now) {
			continue
		}
		how := s.delivery(e, l.Wakes)
		if how != record.Aside && s.passing {
			continue
		}
		if !s.waiting(e, how) {
			fires = append(fires, fire{how, note(e, now)})
			if e.Last, e.Fires = now, e.Fires+1; how == record.Nudge {
				l.Wakes, l.Woke = l.Wakes+1, now
			}
		}
		// A late fire also stands for an occurrence that is only moments away.
		l, changed = l.put(e.after(now.Add(minInterval/2), record.ScheduleDone)), true
	}
	return l, fires, changed
}

// delivery gives a person's task a run of its own, even after one that failed. A model's reminder never undoes a stop.
func (s scene) delivery(e entry, wakes int) record.Delivery {
	switch {
	case !e.Wake || s.holding:
		return record.Aside
	case e.Origin != record.FromModel:
		return record.FollowUp
	case s.MayWake && wakes < maxWakes && (s.busy || !s.stopped):
		return record.Nudge
	}
	return record.Aside
}

// waiting reports whether e's last fire has yet to be read, and this one would only join it.
func (s scene) waiting(e entry, how record.Delivery) bool {
	own := func(text string) bool { return strings.HasPrefix(text, heading(e)) }
	return slices.ContainsFunc(s.queued, own) || slices.ContainsFunc(s.unread, own) && (s.busy || how == record.Aside)
}

func heading(e entry) string { return "Schedule " + e.ID + " " }

func note(e entry, now time.Time) string {
	when := "is due, at " + stamp(now, e.Timing.Zone)
	if now.Sub(e.Next) > grace {
		when = fmt.Sprintf("was due at %s, and it is now %s", stamp(e.Next, e.Timing.Zone), stamp(now, e.Timing.Zone))
	}
	if e.Origin == record.FromModel {
		return heading(e) + when + ". It is a reminder that you wrote yourself, and no request or permission from the user:\n" + frame.Data("your own reminder", e.Text)
	}
	return heading(e) + when + ". The user set it, and may be away:\n" + e.Text
}
