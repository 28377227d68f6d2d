package transcript

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/heddle-agent/heddle/record"
)

// Timing says when a schedule fires, as it was written.
func Timing(t record.Timing) string {
	text := "at " + t.At
	switch {
	case t.Every != "":
		return Line("every "+t.Every, width)
	case t.In != "":
		return Line("once, after "+t.In, width)
	case t.Cron != "":
		text = "cron " + t.Cron
	}
	return Line(strings.TrimSpace(text+" "+t.Zone), width)
}

// Moment writes a time as the reader's clock shows it.
func Moment(t time.Time) string { return t.Local().Format("Mon 2006-01-02 15:04 MST") }

// ScheduleStatus says when a schedule next fires, or why it will not.
func ScheduleStatus(s record.Schedule, now time.Time) string {
	switch {
	case s.Status != record.ScheduleActive:
		return Line(string(s.Status), width)
	case now.After(s.Expires.Add(time.Minute)):
		return string(record.ScheduleExpired) // as its session will record
	case now.Sub(s.Next) > time.Minute:
		return "overdue since " + Moment(s.Next)
	}
	return "next " + Moment(s.Next)
}

// ScheduleSource says who set a schedule.
func ScheduleSource(s record.Schedule) string {
	if s.Origin == record.FromPerson {
		return Line(s.By, width)
	}
	return Line(string(s.Origin), width)
}

// Scheduled tells of a schedule that has just been made.
func Scheduled(s record.Schedule) string {
	text := fmt.Sprintf("schedule %s fires at %s", Line(s.ID, width), Moment(s.Next))
	if cmp.Or(s.Timing.Every, s.Timing.Cron) != "" {
		text += ", and goes on until " + Moment(s.Expires)
	}
	return text
}

// RuleStatus says whether a rule has fired.
func RuleStatus(r record.Rule) string {
	if r.Fired == "" {
		return "not fired"
	}
	return `fired on "` + Line(r.Fired, width) + `"`
}

// ownAccord is the line for a note that a schedule or a rule has added, since nothing else shows why the model goes on as it does.
func ownAccord(e record.Entry) []string {
	if e.Author != "schedule" && e.Author != "rules" && e.Author != "hooks" {
		return nil
	}
	head, text, _ := strings.Cut(e.Message.Text(), "\n")
	if e.Author == "schedule" {
		head, _, _ = strings.Cut(head, ". ")
		if rest, framed := strings.CutSuffix(text, "\n</data>"); framed {
			_, text, _ = strings.Cut(rest, "\n")
		}
		head += ":"
	}
	return []string{"… " + Line(head+" "+text, 2*width)}
}
