package protocol

import "github.com/heddle-agent/heddle/record"

// Methods for schedules, which [State] lists, and for rules.
const (
	// ScheduleAdd has the main strand given a text at set times. It is the owner's, since it would outlast a membership.
	ScheduleAdd Method[ScheduleRequest, record.Schedule] = "schedule/add"
	// ScheduleCancel ends a schedule, unless it is configured.
	ScheduleCancel Method[ScheduleRef, None] = "schedule/cancel"
	// RuleList lists the configured rules. A member gets only those that have fired.
	RuleList Method[RulesRequest, []record.Rule] = "rule/list"
)

// ScheduleRequest describes a new schedule.
type ScheduleRequest struct {
	Mutation
	Text   string        `json:"text"`
	Timing record.Timing `json:"timing"`
	// Quiet has the text read at the next request, where otherwise it gets a run of its own.
	Quiet bool `json:"quiet,omitempty"`
}

// ScheduleRef names a schedule.
type ScheduleRef struct {
	Mutation
	Schedule string `json:"schedule"`
}

// RulesRequest names the strand on which to say which rules have fired.
type RulesRequest struct {
	Ref
	// Strand is "main" by default.
	Strand string `json:"strand,omitempty"`
}
