package record

// Aim is what a person asks of a goal.
type Aim struct {
	Objective string `json:"objective"`
	// Check is a command for bash. The goal is not met unless it exits with 0.
	Check string `json:"check,omitempty"`
	// Budget bounds the goal's Tokens, if it is positive.
	Budget int64 `json:"token_budget,omitempty"`
}

// Goal keeps the main strand at work until its objective is met.
type Goal struct {
	// ID tells it from the goal that it replaced.
	ID string `json:"id"`
	Aim
	Author string     `json:"author,omitempty"`
	Status GoalStatus `json:"status"`
	// Cause names why it is paused or stopped, and Reason says it in words.
	Cause  GoalCause `json:"cause,omitempty"`
	Reason string    `json:"reason,omitempty"`
	// Run is the run that pursues it, or last did.
	Run RunID `json:"run,omitempty"`
	// Phase is set while the work is being judged.
	Phase GoalPhase `json:"phase,omitempty"`
	// Finding is what the last check or review came to.
	Finding string `json:"finding,omitempty"`
	// Tokens counts those in and out since it was set or resumed, with all that its run has set off. A reply with no usage counts by estimate.
	Tokens int64 `json:"tokens"`
	// Continuations counts how often the model has been sent back to work since a person's last word.
	Continuations int `json:"continuations"`
}

// GoalStatus is how a goal stands.
type GoalStatus string

// The statuses of a goal. One that is paused or stopped can be resumed.
const (
	GoalActive  GoalStatus = "active"
	GoalMet     GoalStatus = "met"
	GoalPaused  GoalStatus = "paused"
	GoalStopped GoalStatus = "stopped"
)

// GoalCause is why a goal is not being pursued.
type GoalCause string

// The causes. The first three pause a goal, and the rest stop it.
const (
	CausePerson        GoalCause = "person"
	CauseAborted       GoalCause = "aborted"
	CauseRewound       GoalCause = "rewound"
	CauseRunFailed     GoalCause = "run_failed"
	CauseRunLimit      GoalCause = "run_limit"
	CauseTokens        GoalCause = "token_budget"
	CauseContinuations GoalCause = "continuations"
	CauseNoProgress    GoalCause = "no_progress"
	CauseUnanswered    GoalCause = "unanswered_reviews"
	CauseNoCheck       GoalCause = "check_unavailable"
)

// GoalPhase is the part of a judgement that is under way.
type GoalPhase string

// The phases.
const (
	GoalWaiting   GoalPhase = "waiting" // for detached subagents
	GoalChecking  GoalPhase = "checking"
	GoalReviewing GoalPhase = "reviewing"
)
