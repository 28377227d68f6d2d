// Package memory carries what a project's sessions learn over to the next: what a
// model asks to remember, and what another distils from a session that has gone quiet.
package memory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/clip"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// ToolName is the name of the feature's one tool.
const ToolName = "remember"

const description = "Keep one lasting fact, preference or lesson for this project's later sessions, in a sentence that stands alone. Not for progress, secrets or what the files say."

var errShared = errors.New("the session is shared, so it is cut off from the project's memory")

// Config ties a session to its project's memory.
type Config struct {
	File File
	// Session is the session's id, and Dir its directory. Once that is gone, it adds nothing.
	Session, Dir string
	// Created is when the session began. Older entries are those of a session that it was forked from.
	Created time.Time
	// Shared says that others may read or steer the session. It then neither hears from the memory nor adds to it.
	Shared func() bool
	// MayWrite says whether a call may keep a text, asking if need be.
	MayWrite func(ctx context.Context, question, text string) error
	Redact   func(string) string
	// Window is the main model's, in tokens, or zero.
	Window func() int
	// Models is the chain that distils. It may be empty.
	Models func() []model.Model
	// After is how long the session must be quiet to be distilled unasked, or zero for never.
	// Kept says whether some process will be there to do it.
	After time.Duration
	Kept  func() bool
}

// Memory is one session's use of its project's memory.
type Memory struct {
	Config
	session *heddle.Session
	facts   *heddle.Facts
	// turn admits one pass at a time.
	turn chan struct{}

	mu sync.Mutex
	// progress is as it is stored, or nil until it is needed. leaf caches the time of main's last entry.
	progress *progress
	leaf     record.Entry
}

// New returns a session's memory. It does no I/O.
func New(c Config) *Memory { return &Memory{Config: c, turn: make(chan struct{}, 1)} }

// Feature returns what a session needs to use it.
func (m *Memory) Feature() heddle.Feature {
	f := heddle.Feature{
		Name: record.MemoryAuthor, RunStart: m.recall, Checkpoint: m.carry,
		Open: func(s *heddle.Session, facts *heddle.Facts) error { m.session, m.facts = s, facts; return nil },
		Tools: []tool.Tool{tool.Func(ToolName, description, m.remember, tool.ReplaySafe, func(t *tool.Tool) {
			t.Offered = func(strand string) bool { return strand == heddle.Main }
			t.Claim = func(json.RawMessage) tool.Claim { return tool.Claim{Resource: ToolName, Write: true} }
		})},
	}
	if m.After > 0 {
		f.Due, f.Tend = m.due, m.tend
	}
	return f
}

type arguments struct {
	Text     string `json:"text"`
	Replaces string `json:"replaces,omitempty" jsonschema:"id of an item it corrects"`
}

func (m *Memory) remember(ctx context.Context, in arguments) (tool.Result, error) {
	call := tool.CallFrom(ctx)
	it, err := m.draft(in.Text, call)
	if err == nil {
		err = m.keep(ctx, it, strings.TrimSpace(in.Replaces))
	}
	if ctx.Err() != nil && err != nil {
		return tool.Result{}, err
	} else if err != nil {
		return tool.Errorf("remember: %v. Nothing was remembered.", err), nil
	}
	told, err := call.State.Get(toldKey)
	call.State.Set(toldKey, told+" "+it.ID)
	return tool.Text("Remembered as " + it.ID + "."), err
}

func (m *Memory) draft(text string, call tool.Call) (item, error) {
	switch text = clip.Line(m.Redact(text)); {
	case m.Shared():
		return item{}, errShared
	case text == "":
		return item{}, errors.New("the text is empty")
	case len(text) > maxText:
		return item{}, fmt.Errorf("the text has %d bytes, and the limit is %d; say less", len(text), maxText)
	}
	main, err := m.session.Info()
	from := record.Memory{ID: identify(text), Text: text, Session: m.Session, Entry: main.Leaf, Time: time.Now().UTC()}
	return item{from, main.Open, call.Key}, err
}

func (m *Memory) keep(ctx context.Context, it item, replaces string) error {
	// A call that is run again after a crash must not ask twice, or undo a forgetting.
	if b, _, err := m.File.read(); err != nil || b.served(it.Call) {
		return err
	}
	question := "Remember this for the project's later sessions?"
	if replaces != "" {
		question = fmt.Sprintf("Remember this for the project's later sessions, in place of %.40q?", replaces)
	}
	if err := m.MayWrite(ctx, question, it.Text); err != nil {
		return err
	}
	return m.add(ctx, func(b *book) error { return b.remember(it, replaces) })
}

// add changes the book, unless the session has been deleted.
func (m *Memory) add(ctx context.Context, edit func(*book) error) error {
	return m.File.locked(ctx, func() error {
		if _, err := os.Stat(m.Dir); err != nil {
			return err
		}
		return m.File.change(edit)
	})
}
