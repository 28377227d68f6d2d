package protocol

import "github.com/heddle-agent/heddle/record"

// Methods for a session's goal, and its advisor. [State] shows both.
const (
	// GoalSet replaces the goal, and steers the main strand to work on it. The result names the run.
	// A member's check is held to the rules of shell/run, each time that it runs.
	GoalSet Method[GoalRequest, record.Goal] = "goal/set"
	// GoalPause lets the run end at its next answer, with the goal unjudged.
	GoalPause Method[Mutation, None] = "goal/pause"
	// GoalResume goes on with a goal that is paused or stopped, with its bounds whole again.
	// So does run/resume, if the goal's run was the last.
	GoalResume Method[Mutation, record.Goal] = "goal/resume"
	// GoalClear removes the goal. It stops no run.
	GoalClear Method[Mutation, None] = "goal/clear"
	// AdvisorSwitch turns the advisor on or off.
	AdvisorSwitch Method[AdvisorRequest, None] = "advisor/switch"
)

// GoalRequest is a goal. Its objective and its check have up to 16 KB each.
type GoalRequest struct {
	Mutation
	record.Aim
	// Input is sent with it. Unless that has text, the objective is added.
	Input record.Input `json:"input,omitzero"`
	// OutputSchema is as for input/send.
	OutputSchema string `json:"output_schema,omitempty"`
}

// AdvisorRequest says which way to switch.
type AdvisorRequest struct {
	Mutation
	On bool `json:"on"`
}
