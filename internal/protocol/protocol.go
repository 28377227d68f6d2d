// Package protocol is the contract between front ends and the server that holds
// sessions. It is plain data, so that the two need not share a process.
package protocol

import (
	"context"
	"iter"
	"time"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// Server holds sessions. A method that takes a session's id needs it to be open,
// unless it says otherwise.
type Server interface {
	// Open loads a session, or prepares a new one. Nothing runs until Send or Resume.
	Open(context.Context, OpenRequest) (Opened, error)
	// CheckJail waits for the session's jail, and says why if it cannot be built.
	CheckJail(ctx context.Context, session string) error
	// Send returns once the input is on disk, with the run that it starts or joins.
	Send(context.Context, SendRequest) (record.RunID, error)
	// Resume goes on with what the session left unfinished, and names that run. If
	// nothing is unfinished it names the last run, which has completed.
	Resume(ctx context.Context, session string) (record.RunID, error)
	// Compact asks for the session's history to be compacted, and names the run that
	// will do it: the open one, or else one that does only that.
	Compact(ctx context.Context, session string) (record.RunID, error)
	// Abort returns once the abort is on disk. The run's end comes as an event.
	Abort(context.Context, RunRef) error
	// Events follows a session until ctx ends or the session is closed.
	Events(context.Context, EventsRequest) iter.Seq2[record.Event, error]
	// Close stops the session's work, which goes on when it is next resumed.
	Close(ctx context.Context, session string) error

	// List describes sessions, open or not, latest first.
	List(context.Context, ListRequest) ([]Session, error)
	// Read yields a session, open or not: itself, and then its contents.
	Read(context.Context, ReadRequest) iter.Seq2[Item, error]
}

// OpenRequest chooses a session. With neither Session nor Continue it is a new one.
type OpenRequest struct {
	// Session is an id, or a start of one.
	Session string `json:"session,omitempty"`
	// Continue chooses the latest session of Dir.
	Continue bool `json:"continue,omitempty"`
	// Dir is the client's directory, and the workspace of a new session.
	Dir string `json:"dir"`
	// Env is the client's environment. It is never stored.
	Env     []string `json:"env"`
	Options Options  `json:"options"`
}

// Options are stored with a session. One that is nil keeps its stored value.
type Options struct {
	// Workspace may change only if the stored one is gone.
	Workspace *string `json:"workspace,omitempty"`
	// Model pins the session to one model, and "" frees it. So does a new Profile.
	Model     *string         `json:"model,omitempty"`
	Profile   *string         `json:"profile,omitempty"`
	Thinking  *model.Thinking `json:"thinking,omitempty"`
	Config    *string         `json:"config,omitempty"`
	MaxSteps  *int            `json:"max_steps,omitempty"`
	MaxCost   *float64        `json:"max_cost_usd,omitempty"`
	Network   *bool           `json:"network,omitempty"`
	NoSandbox *bool           `json:"no_sandbox,omitempty"`
	AllowHome *bool           `json:"allow_home,omitempty"`
}

// Opened is a session that is ready for input.
type Opened struct {
	ID        string `json:"id"`
	Workspace string `json:"workspace"`
	Model     string `json:"model"`
	// Why says how Model was chosen.
	Why string `json:"why,omitempty"`
	// LastEntry is where new events start.
	LastEntry record.EntryID `json:"last_entry"`
	// Interrupted is the run that was left open, if any.
	Interrupted record.RunID `json:"interrupted,omitempty"`
	// Last is the run that ended last, if any.
	Last *record.Outcome `json:"last,omitempty"`
	// Warnings are for the user to read before anything runs.
	Warnings []string `json:"warnings,omitempty"`
}

// SendRequest gives an input to a session's main strand.
type SendRequest struct {
	Session  string          `json:"session"`
	Delivery record.Delivery `json:"delivery"`
	Input    record.Input    `json:"input"`
	// OutputSchema is a JSON Schema that the run's answer must match.
	OutputSchema string `json:"output_schema,omitempty"`
}

// RunRef names a run.
type RunRef struct {
	Session string       `json:"session"`
	Run     record.RunID `json:"run"`
}

// EventsRequest asks for what follows the entry After.
type EventsRequest struct {
	Session string         `json:"session"`
	After   record.EntryID `json:"after"`
	// Previews adds the text of replies and calls in flight.
	Previews bool `json:"previews,omitempty"`
}

// ListRequest narrows a listing.
type ListRequest struct {
	// Dir, if set, keeps the sessions of that workspace.
	Dir string `json:"dir,omitempty"`
}

// Session describes a session.
type Session struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Workspace string    `json:"workspace"`
	Model     string    `json:"model"`
	Status    Status    `json:"status"`
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
	// Problem says why a session is unreadable.
	Problem string        `json:"problem,omitempty"`
	Totals  record.Totals `json:"usage"`
	// Context is that of the main strand. A listing leaves it out.
	Context *record.Context `json:"context,omitempty"`
}

// Status is one of the constants below, or else the [record.Status] of the last run.
type Status string

// The statuses of a session whose last run has no outcome.
const (
	Running     Status = "running"
	Interrupted Status = "interrupted"
	Unreadable  Status = "unreadable"
)

// ReadRequest asks for a session's contents.
type ReadRequest struct {
	// Session is an id, or a start of one. If it is empty, it is the latest session of Dir.
	Session string `json:"session,omitempty"`
	Dir     string `json:"dir,omitempty"`
	// Whole adds the usage ledger and the blobs to the entries.
	Whole bool `json:"whole,omitempty"`
}

// Item is one piece of a session. Type names the field that is set.
type Item struct {
	Type    string         `json:"type"`
	Session *Session       `json:"session,omitempty"`
	Entry   *record.Entry  `json:"entry,omitempty"`
	Charge  *record.Charge `json:"charge,omitempty"`
	Blob    *Blob          `json:"blob,omitempty"`
}

// Blob is output that was too long to show the model.
type Blob struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}
