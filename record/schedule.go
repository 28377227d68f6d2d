package record

import "time"

// Timing says when a schedule fires, as it was written. One of the first four fields is set.
type Timing struct {
	// Every is an interval, such as "30m" or "2d".
	Every string `json:"every,omitempty"`
	// Cron has five fields, such as "0 9 * * mon-fri".
	Cron string `json:"cron,omitempty"`
	// At is one time: "2030-05-17 09:00", RFC 3339, or the next "09:00".
	At string `json:"at,omitempty"`
	// In is one wait, such as "45m".
	In string `json:"in,omitempty"`
	// Zone is the IANA time zone of Cron, At and Until. By default it is the session's.
	Zone string `json:"zone,omitempty"`
	// Until is when it expires: a time as for At, the end of a date, or a length of time. By default that is 7 days.
	Until string `json:"until,omitempty"`
}

// Schedule is a text that the main strand is given at certain times.
type Schedule struct {
	// ID is a number, or the name of one that is configured.
	ID     string `json:"id"`
	Text   string `json:"text"`
	Timing Timing `json:"timing"`
	Origin Origin `json:"origin"`
	// By is the person or the file that set it.
	By string `json:"by,omitempty"`
	// Wake says that it starts a run. Otherwise it is read at the next request.
	Wake bool `json:"wake,omitempty"`

	Status  ScheduleStatus `json:"status"`
	Created time.Time      `json:"created"`
	Expires time.Time      `json:"expires"`
	// Next is its next occurrence, while it is active, and Last when it last fired.
	Next  time.Time `json:"next,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	Fires int       `json:"fires"`
}

// Origin says whose words a schedule has.
type Origin string

// The origins.
const (
	FromConfig Origin = "config"
	FromPerson Origin = "person"
	FromModel  Origin = "model"
)

// ScheduleStatus says whether a schedule will fire again, or why not.
type ScheduleStatus string

// The statuses of a schedule.
const (
	ScheduleActive    ScheduleStatus = "active"
	ScheduleDone      ScheduleStatus = "done"    // it has had its last occurrence
	ScheduleExpired   ScheduleStatus = "expired" // its time ran out first
	ScheduleCancelled ScheduleStatus = "cancelled"
	ScheduleRemoved   ScheduleStatus = "removed" // the configuration in force no longer has it
)

// Rule is a text that a strand is given once its model has said one of the triggers.
type Rule struct {
	Name     string   `json:"name"`
	Triggers []string `json:"triggers"`
	Text     string   `json:"text"`
	// Fired is the trigger that brought it to the strand, if one has.
	Fired string `json:"fired,omitempty"`
}
