package hooks

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

// transcripts are the strands' conversations in Claude Code's JSON Lines, for hooks to read. Each is
// written when a hook first runs, then grows by what is new, and is removed when the session closes.
type transcripts struct {
	mu sync.Mutex
	// last has the newest entry in each file.
	last map[string]record.EntryID
}

// transcript brings a strand's up to date, and returns its path.
func (h *Hooks) transcript(strand string) (path string, err error) {
	// A fork links the files of this directory, so the name must be this session's alone.
	path = filepath.Join(h.config.Blobs, fmt.Sprintf("transcript-%s-%.4x.jsonl", h.config.Session, sha256.Sum256([]byte(strand))))
	t := &h.transcripts
	t.mu.Lock()
	defer t.mu.Unlock()
	info, err := h.session.On(strand).Info()
	last, known := t.last[path]
	files, missing := h.config.Workspace()
	if err != nil || missing != nil || known && last == info.Leaf {
		return path, err
	}
	var lines [][]byte
	id := info.Leaf
	for id != 0 && id != last {
		e, err := h.session.Entry(id)
		if err != nil {
			return path, err
		}
		if id = e.Parent; e.Message != nil {
			lines = append(lines, encode(lineOf(e, h.config.Session, files.Info())))
		}
	}
	how := os.O_APPEND
	if id == 0 { // it is new, or the strand has been rewound
		how = os.O_TRUNC
	}
	if t.last == nil {
		t.last = map[string]record.EntryID{}
	}
	t.last[path] = -1 // until it is whole
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|how, 0o600)
	if err != nil {
		return path, err
	}
	slices.Reverse(lines)
	_, err = f.Write(slices.Concat(lines...))
	if err = errors.Join(err, f.Close()); err == nil {
		t.last[path] = info.Leaf
	}
	return path, err
}

func (t *transcripts) remove() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for path := range t.last {
		os.Remove(path)
	}
}

// lineOf leaves out images and reasoning.
func lineOf(e record.Entry, session string, info workspace.Info) object {
	m := e.Message
	role, content := "user", any(m.Text())
	switch e.Kind {
	case record.KindResult:
		content = []object{{"type": "tool_result", "tool_use_id": m.CallID, "content": m.Text(), "is_error": m.IsError}}
	case record.KindReply:
		blocks := []object{}
		for _, p := range m.Parts {
			if p.Kind == model.PartText {
				blocks = append(blocks, object{"type": "text", "text": p.Text})
			} else if p.Call != nil {
				u := whole(usesOf(tool.Call{Name: p.Call.Name, Args: p.Call.Args}, info))
				blocks = append(blocks, object{"type": "tool_use", "id": p.Call.ID, "name": u.names[0], "input": u.input})
			}
		}
		role, content = "assistant", blocks
	}
	return object{
		"type": role, "uuid": fmt.Sprint(session, "-", e.ID), "sessionId": session, "timestamp": e.Time,
		"isMeta": e.Kind == record.KindNote, "isCompactSummary": e.Kind == record.KindCheckpoint, "message": object{"role": role, "content": content},
	}
}
