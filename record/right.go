package record

import "time"

// Right is one thing that the jail does not allow by itself.
type Right struct {
	Kind RightKind `json:"kind"`
	// Target is an absolute path with its links resolved, or a host as NAME:PORT.
	Target string `json:"target,omitempty"`
	// Guarded marks a path that is hidden, or that later runs outside the jail.
	// Only a person can grant one.
	Guarded bool `json:"guarded,omitempty"`
}

// RightKind says what a [Right] allows.
type RightKind string

// The kinds of right.
const (
	RightRead     RightKind = "read"     // to read Target, and all below it
	RightWrite    RightKind = "write"    // to read and write it
	RightHost     RightKind = "host"     // to connect to Target, through the proxy
	RightNetwork  RightKind = "network"  // to use the whole network
	RightTime     RightKind = "time"     // to run with no time limit
	RightUnjailed RightKind = "unjailed" // to run with all the user's rights
)

// Grant is an approval that a session remembers.
type Grant struct {
	ID string `json:"id"`
	// Text says what it allows.
	Text string    `json:"text"`
	By   string    `json:"by"`
	At   time.Time `json:"at"`
}

// Mode says how much a session may do without asking.
type Mode string

// The modes.
const (
	ModeWork Mode = "work" // anything inside the jail
	ModeAsk  Mode = "ask"  // each write and command asks
	ModePlan Mode = "plan" // read-only
)

// OnAsk says what a question gets when nobody is attached to answer it.
type OnAsk string

// The policies for an unattended question.
const (
	AskDeny  OnAsk = "deny"
	AskAllow OnAsk = "allow" // but never a guarded path or an unjailed command
	AskWait  OnAsk = "wait"
)
