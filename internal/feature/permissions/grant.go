package permissions

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/record"
)

// grant is what one answer allows: for one operation, or for the session if it is remembered.
type grant struct {
	// Rights hold for any operation.
	Rights []record.Right `json:"rights,omitempty"`
	// Script needs no question in Dir, and with Untimed needs no time limit there.
	Script  string `json:"script,omitempty"`
	Dir     string `json:"dir,omitempty"`
	Untimed bool   `json:"untimed,omitempty"`
	// File can be changed with no question.
	File string `json:"file,omitempty"`
	// Tool is another program's, and can be called with no question.
	Tool string `json:"tool,omitempty"`
}

// basis is a [record.Question.Basis]: what consent depends on besides the action.
type basis struct {
	Dir string `json:"dir,omitempty"`
	// Exact says that the command or file itself is in question, and not only its rights.
	Exact  bool   `json:"exact,omitempty"`
	File   string `json:"file,omitempty"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Tool   string `json:"tool,omitempty"`
}

// offering completes a question with its basis, and with what it offers to remember.
func offering(q record.Question, b basis) *record.Question {
	text, _ := json.Marshal(b) // a plain struct cannot fail
	q.Basis = string(text)
	q.Keeps = keptBy(q).offer()
	return &q
}

// keptBy is what a question would have remembered. It reads nothing but the
// question, so that a grant is never more than what was shown.
func keptBy(q record.Question) (g grant) {
	var b basis
	if json.Unmarshal([]byte(q.Basis), &b) != nil || slices.ContainsFunc(q.Rights, personal) {
		return grant{}
	}
	for _, right := range q.Rights {
		if right.Kind == record.RightTime {
			g.Untimed = true
		} else {
			g.Rights = append(g.Rights, right)
		}
	}
	if q.Form == record.FormCommand && (b.Exact || g.Untimed) {
		g.Script, g.Dir = q.Action, b.Dir
	} else if b.Exact {
		g.File = b.File
	}
	g.Tool = b.Tool
	return g
}

// personal reports whether a right takes a person's consent each time. Even the same
// command is no safer the second time, since the files that it runs can change.
func personal(r record.Right) bool { return r.Guarded || r.Kind == record.RightUnjailed }

// String says what the grant allows, and is empty if that is nothing.
func (g grant) String() string {
	script := fmt.Sprintf("%.200q", g.Script)
	if script != strconv.Quote(g.Script) {
		script += "..."
	}
	return g.describe(script)
}

// offer is String for the question itself, which shows the command whole.
func (g grant) offer() string { return g.describe("this command") }

func (g grant) describe(script string) string {
	var all []string
	if g.Script != "" {
		all = append(all, fmt.Sprintf("run exactly %s in %q", script, g.Dir))
		if g.Untimed {
			all[0] += " with no time limit"
		}
	}
	if g.File != "" {
		all = append(all, fmt.Sprintf("change the file %q", g.File))
	}
	if g.Tool != "" {
		all = append(all, "call "+g.Tool+" with any arguments")
	}
	if len(g.Rights) > 0 {
		all = append(all, list(g.Rights))
	}
	return strings.Join(all, ", ")
}

// id is the same for the same grant, so that remembering it twice keeps one.
func (g grant) id() string {
	text, _ := json.Marshal(g) // a plain struct cannot fail
	return fmt.Sprintf("%.6x", sha256.Sum256(text))
}

func list(rights []record.Right) string {
	texts := make([]string, len(rights))
	for i, right := range rights {
		texts[i] = right.String()
	}
	return strings.Join(texts, ", ")
}

type grants []grant

func (gs grants) cover(wanted record.Right) bool {
	return slices.ContainsFunc(gs, func(g grant) bool {
		return slices.ContainsFunc(g.Rights, func(held record.Right) bool { return held.Covers(wanted) })
	})
}

// lack returns the rights that are not covered.
func (gs grants) lack(wanted []record.Right) []record.Right {
	return slices.DeleteFunc(slices.Clone(wanted), gs.cover)
}
