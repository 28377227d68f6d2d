package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the binary may be the only file on its machine

	cron "github.com/netresearch/go-cron"

	"github.com/heddle-agent/heddle/record"
)

const (
	day         = 24 * time.Hour
	minInterval = time.Minute
	// usualLife is how long a schedule lasts if it does not say, and how late a single time may be kept.
	usualLife, longestLife = 7 * day, 366 * day
	maxTiming              = 200
)

// timing is a [record.Timing] as it reads at the moment that a schedule is made.
type timing struct {
	zone         *time.Location
	start, until time.Time
	// One of these is set.
	every time.Duration
	cron  cron.Schedule
	once  time.Time
}

// fault is what is wrong with one key of a timing.
type fault struct{ key, text string }

func (f *fault) Error() string { return f.text }

func faultf(key, format string, args ...any) *fault { return &fault{key, fmt.Sprintf(format, args...)} }

func parse(t record.Timing, start time.Time) (p timing, _ *fault) {
	t = tidy(t)
	given := 0
	for _, text := range []string{t.Every, t.Cron, t.At, t.In} {
		given += min(1, len(text))
	}
	if given != 1 {
		return p, faultf("", `say when in exactly one way, such as every "30m", cron "0 9 * * mon-fri" or at "2030-05-17 09:00"`)
	} else if len(t.Every+t.Cron+t.At+t.In+t.Zone+t.Until) > maxTiming {
		return p, faultf("", "a schedule's times take at most %d bytes to write", maxTiming)
	}
	var ok bool
	if p.zone, ok = loadZone(t.Zone); !ok {
		return p, faultf("zone", `there is no time zone %q; write one like "Europe/Berlin", "America/New_York" or "UTC"`, t.Zone)
	}
	p.start = start
	if bad := p.parseOccurrences(t); bad != nil {
		return p, bad
	}
	if life, ok := parseLength(t.Until); ok {
		p.until = start.Add(life)
	} else if date, err := time.Parse(time.DateOnly, t.Until); err == nil {
		p.until = instant(date.Add(day), p.zone).Add(-time.Second)
	} else if t.Until == "" {
		p.until = cmp.Or(p.once, start).Add(usualLife)
	} else if p.until, ok = p.parseTime(t.Until); !ok {
		return p, faultf("until", `until cannot be %q; write a date like "2030-05-17", or a time like "2030-05-17 18:00"`, t.Until)
	}
	return p, nil
}

func tidy(t record.Timing) record.Timing {
	for _, text := range []*string{&t.Every, &t.Cron, &t.At, &t.In, &t.Zone, &t.Until} {
		*text = strings.Join(strings.Fields(*text), " ")
	}
	return t
}

func (p *timing) parseOccurrences(t record.Timing) *fault {
	var ok bool
	switch {
	case t.Every != "":
		if p.every, ok = parseLength(t.Every); !ok || p.every < minInterval {
			return faultf("every", `every cannot be %q; write a minute or more, like "5m", "1h30m" or "2d"`, t.Every)
		}
	case t.In != "":
		wait, ok := parseLength(t.In)
		if p.once = p.start.Add(wait); !ok {
			return faultf("in", `in cannot be %q; write a length of time like "90s", "45m" or "2d"`, t.In)
		}
	case t.At != "":
		if p.once, ok = p.parseTime(t.At); !ok {
			return faultf("at", `at cannot be %q; write a time like "2030-05-17 09:00"`, t.At)
		}
	case strings.Contains(t.Cron, "=") || strings.HasPrefix(strings.ToLower(t.Cron), "@every"):
		return faultf("cron", "cron takes only its five fields; give a time zone as zone, and an interval as every")
	default:
		parser := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.DomL | cron.DowNth)
		spec := strings.ToUpper(t.Cron)
		if spec[0] == '@' {
			spec = strings.ToLower(spec)
		}
		parsed, err := parser.Parse("TZ=UTC " + spec)
		if err != nil {
			return faultf("cron", `cron cannot be %q (%v); write minute, hour, day, month and weekday, like "0 9 * * mon-fri"`, t.Cron, err)
		}
		if p.cron = parsed; p.cron.Next(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
			return faultf("cron", "cron %q names a day that never comes; check its day and month", t.Cron)
		}
	}
	return nil
}

// loadZone takes a name in the usual ways of writing it. None is the machine's zone.
func loadZone(name string) (*time.Location, bool) {
	name = strings.ReplaceAll(name, " ", "_")
	titled := regexp.MustCompile(`[a-z]+`).ReplaceAllStringFunc(strings.ToLower(name), func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
	for _, spelling := range []string{cmp.Or(name, "Local"), titled, strings.ToUpper(name)} {
		if zone, err := time.LoadLocation(spelling); err == nil {
			return zone, true
		}
	}
	return nil, false
}

// parseLength reads a positive length of time, which may start with a number of days.
func parseLength(text string) (time.Duration, bool) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	var days uint64
	var err error
	if number, rest, ok := strings.Cut(text, "d"); ok {
		if days, err = strconv.ParseUint(number, 10, 15); err != nil {
			return 0, false
		}
		text = cmp.Or(rest, "0")
	}
	rest, err := time.ParseDuration(text)
	length := time.Duration(days)*day + rest
	return length, err == nil && rest >= 0 && length > 0
}

// parseTime reads a date and a time, or a time alone, which is the next such.
func (p *timing) parseTime(text string) (time.Time, bool) {
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, clock := range []string{"15:04", "15:04:05"} {
		if t, err := time.Parse("2006-01-02T"+clock+"Z07:00", text); err == nil {
			return t, true
		} else if t, err := time.Parse("2006-01-02T"+clock, text); err == nil {
			return instant(t, p.zone), true
		} else if t, err := time.Parse("2006-01-02T"+clock, p.start.In(p.zone).Format("2006-01-02T")+text); err == nil {
			if !instant(t, p.zone).After(p.start) {
				t = t.Add(day)
			}
			return instant(t, p.zone), true
		}
	}
	return time.Time{}, false
}

// next returns the first occurrence after a time, or zero if none comes before the expiry.
func (p timing) next(after time.Time) (at time.Time) {
	switch {
	case p.every > 0:
		at = p.start.Add((max(0, after.Sub(p.start))/p.every + 1) * p.every)
	case p.cron != nil:
		// The search is on a clock with no changes, so that each reading comes up once.
		for w := p.cron.Next(wall(after, p.zone)); !w.IsZero(); w = p.cron.Next(w) {
			if at = instant(w, p.zone); at.After(after) {
				break
			}
		}
	default:
		at = p.once
	}
	if !at.After(after) || at.After(p.until) {
		return time.Time{}
	}
	return at.UTC()
}

// wall is what a zone's clocks read at t, as a time in UTC.
func wall(t time.Time, zone *time.Location) time.Time {
	_, offset := t.In(zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant is when a zone's clocks first read w, or jump past it.
func instant(w time.Time, zone *time.Location) time.Time {
	under := func(t time.Time) time.Time { return w.Add(t.Sub(wall(t, zone))) }
	early, late := under(w.Add(-day)), under(w.Add(day))
	switch {
	case wall(early, zone).Equal(w):
		return early
	case wall(late, zone).Equal(w):
		return late
	}
	jump, _ := early.In(zone).ZoneBounds()
	return jump.UTC()
}

// Check says what is wrong with the timing of a [[schedule]], and with which of its keys.
func Check(t record.Timing, now time.Time) (key string, _ error) {
	p, bad := parse(t, now)
	if bad != nil {
		return bad.key, bad
	}
	reach := now.Add(longestLife + day)
	tooFar := fmt.Errorf("a schedule reaches at most a year ahead; give a date up to %s", now.AddDate(1, 0, 0).Format(time.DateOnly))
	// A file is read again and again, so it must mean the same whenever that is.
	switch later, _ := parse(t, now.Add(2*day)); {
	case !later.once.Equal(p.once):
		return "at", fmt.Errorf(`at needs a date too, as in "%s 09:00"; for each day, use cron`, now.Add(day).Format(time.DateOnly))
	case !later.until.Equal(p.until):
		return "until", fmt.Errorf("every schedule expires, so give its last day, as in until = %s", now.AddDate(0, 3, 0).Format(time.DateOnly))
	case p.until.Before(p.once):
		return "until", errors.New("until comes before at, so it would never fire; leave until out")
	case p.once.After(reach):
		return "at", tooFar
	case p.once.IsZero() && p.until.After(reach):
		return "until", tooFar
	}
	return "", nil
}
