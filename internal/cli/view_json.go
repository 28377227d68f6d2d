package cli

import (
	"encoding/json"
	"errors"
	"sync"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

// jsonView writes JSON Lines. The last is a result, whatever happens.
type jsonView struct {
	sys System
	mu  sync.Mutex
	out *json.Encoder
}

type jsonResult struct {
	Type    string        `json:"type"`
	Status  string        `json:"status"`
	Text    string        `json:"text"`
	Error   string        `json:"error,omitempty"`
	Session string        `json:"session"`
	Steps   int           `json:"steps"`
	Usage   record.Totals `json:"usage"`
	Goal    *record.Goal  `json:"goal,omitempty"`
}

func (v *jsonView) write(line any) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.out.Encode(line)
}

func (*jsonView) previews() bool { return true }

// Errors in writing are reported by the last write, since the encoder keeps them.

func (v *jsonView) opened(s protocol.Opened, _ bool) {
	_ = v.write(map[string]string{"type": "session", "session": s.ID, "workspace": s.Workspace, "model": s.Model, "why": s.Why})
	for _, warning := range s.Warnings {
		v.warn(warning)
	}
}

func (v *jsonView) event(e record.Event) {
	// A command's output has no bound until it is a result, and other strands' previews would mingle with the answer's.
	if e.Entry != nil || e.Strand == transcript.Main && e.Type != record.EventOutput && e.Type != record.EventChanged {
		_ = v.write(e)
	}
	if e.Entry != nil && (e.Entry.Question != nil || e.Entry.Answer != nil) {
		v.sys.tell(new(transcript.Progress).Lines(*e.Entry))
	}
}

func (v *jsonView) warn(text string) {
	_ = v.write(map[string]string{"type": "warning", "text": text})
	v.sys.say("warning: %s", text)
}

func (v *jsonView) detached(session string, over *record.Outcome) error {
	if over != nil {
		return v.ended(session, *over, nil)
	}
	return v.write(jsonResult{Type: "result", Status: string(protocol.Running), Session: session})
}

func (v *jsonView) ended(session string, o record.Outcome, goal *record.Goal) error {
	if o.Reason != "" {
		v.sys.say("%s", o.Reason)
	}
	return v.write(jsonResult{Type: "result", Status: string(o.Status), Text: o.Text, Error: o.Reason, Session: session, Steps: o.Steps, Usage: o.Totals, Goal: goal})
}

func (v *jsonView) fail(session string, err error) error {
	result := jsonResult{Type: "result", Status: string(record.Failed), Error: err.Error(), Session: session}
	if errors.Is(err, errInterrupted) {
		result.Status, err = string(protocol.Interrupted), exit(exitInterrupted)
	} else if errors.Is(err, errLeft) {
		result.Status, result.Error, err = string(protocol.Running), "", exit(exitInterrupted)
	}
	_ = v.write(result)
	return err
}
