package permissions_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/coding"
	"github.com/heddle-agent/heddle/internal/feature/permissions"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
	"github.com/heddle-agent/heddle/workspace/workspacetest"
)

type args = map[string]any

// agent is a real session on a real workspace, whose model makes the calls that the test wants.
type agent struct {
	*workspacetest.Project
	*permissions.Permissions
	session *heddle.Session
	guarded workspace.Workspace

	// These take effect at the next restart.
	rules permissions.Rules
	inner workspace.Workspace
	tools []tool.Tool

	policy atomic.Pointer[permissions.Policy]
	absent atomic.Bool
	path   string
	turns  []scripted.Turn
	last   model.Request
	seen   record.EntryID
}

func newAgent(t *testing.T, mode record.Mode) *agent {
	a := &agent{Project: workspacetest.NewProject(t, workspacetest.OpenLocal), path: filepath.Join(t.TempDir(), "session.db")}
	a.inner = a.Workspace
	a.Must(os.Mkdir(a.Path("~/out"), 0o755))
	a.set(mode, record.AskDeny)
	a.open()
	t.Cleanup(func() { a.Must(a.session.Close()) })
	return a
}

func (a *agent) set(mode record.Mode, onAsk record.OnAsk) {
	a.policy.Store(&permissions.Policy{Mode: mode, OnAsk: onAsk})
}

func (a *agent) open() {
	a.Permissions = permissions.New(permissions.Config{
		Policy: func() permissions.Policy {
			policy := *a.policy.Load()
			policy.Rules = a.rules
			return policy
		},
		Grace:    time.Hour,
		Attended: func() bool { return !a.absent.Load() },
	})
	a.guarded = a.Guard(a.inner)
	feature, err := coding.New(coding.Config{Workspace: a.guarded, Permissions: true})
	a.Must(err)
	script := scripted.Func(func(_ context.Context, request model.Request) (turn scripted.Turn) {
		if a.last = request; len(a.turns) == 0 {
			return scripted.Say("done")
		}
		turn, a.turns = a.turns[0], a.turns[1:]
		return turn
	})
	a.session, err = heddle.Open(a.Context(), a.path, heddle.Agent{Model: script, Tools: a.tools, Features: []heddle.Feature{feature, a.Feature()}})
	a.Must(err)
}

func (a *agent) restart() {
	a.Must(a.session.Close())
	a.open()
}

func (a *agent) withRules(allow, deny []string) {
	var err error
	a.rules, err = permissions.ParseRules(allow, deny)
	a.Must(err)
	a.restart()
}

// person answers one question.
type person func(record.Question) record.Answer

func allow(record.Question) record.Answer    { return record.Answer{Allow: true} }
func remember(record.Question) record.Answer { return record.Answer{Allow: true, Remember: true} }
func refuse(record.Question) record.Answer   { return record.Answer{Text: "not today"} }

// after is a person who does something while the question waits.
func after(meanwhile func(), then person) person {
	return func(q record.Question) record.Answer { meanwhile(); return then(q) }
}

// played is what a run wrote.
type played struct {
	testing.TB
	questions []record.Question
	results   []string
	notes     []string
}

func (a *agent) start(turns ...scripted.Turn) {
	a.turns = turns
	_, err := a.session.Prompt(heddle.Text("go"))
	a.Must(err)
}

// finish follows the open run to its end. People answer in turn; there must be one for each
// question, unless nobody is attached.
func (a *agent) finish(people ...person) played {
	a.Helper()
	p := played{TB: a.TB}
	ctx, cancel := context.WithTimeout(a.Context(), time.Minute)
	defer cancel()
	for event, err := range a.session.Events(ctx, heddle.Watch{After: a.seen}) {
		a.Must(err)
		e := event.Entry
		if e == nil {
			continue
		}
		switch a.seen = e.ID; {
		case e.Kind == record.KindResult:
			p.results = append(p.results, e.Message.Text())
		case e.Kind == record.KindNote && e.Author == "permissions":
			p.notes = append(p.notes, e.Message.Text())
		case e.Kind == record.KindQuestion:
			if p.questions = append(p.questions, *e.Question); len(people) > 0 {
				a.answer(*e, people[0])
				people = people[1:]
			} else if !a.absent.Load() {
				a.Fatalf("a question too many: %+v", *e.Question)
			}
		case e.Kind == record.KindEnd && len(people) > 0:
			a.Fatalf("%d questions were not asked; results: %q", len(people), p.results)
		case e.Kind == record.KindEnd:
			return p
		}
	}
	return p
}

func (a *agent) answer(e record.Entry, who person) {
	answer := who(*e.Question)
	answer.Question, answer.Digest, answer.Author = e.ID, e.Question.Digest, "ann"
	ops := []heddle.Op{heddle.Answer(answer)}
	if answer.Remember {
		op, err := a.Remember(*e.Question, answer, e.Time)
		a.Must(err)
		ops = append(ops, op)
	}
	_, err := a.session.Facts().Commit(ops...)
	a.Must(err)
}

func (a *agent) play(turn scripted.Turn, people ...person) played {
	a.Helper()
	a.start(turn)
	return a.finish(people...)
}

// forgetAll forgets every grant, and returns what they were.
func (a *agent) forgetAll() []record.Grant {
	grants, err := permissions.Grants(a.session.History)
	a.Must(err)
	for _, grant := range grants {
		op, err := a.Forget(grant.ID)
		a.Must(err)
		_, err = a.session.Facts().Commit(op)
		a.Must(err)
	}
	return grants
}

// says checks the run's last result.
func (p played) says(wants ...string) played {
	p.Helper()
	contains(p, p.results[len(p.results)-1], wants...)
	return p
}

func contains(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
}

func bash(command string) scripted.Turn { return scripted.Call("bash", args{"command": command}) }

func bashWith(command string, permissions args) scripted.Turn {
	return scripted.Call("bash", args{"command": command, "permissions": permissions})
}

func write(path, content string) scripted.Turn {
	return scripted.Call("fs_write", args{"path": path, "content": content})
}

func edit(path, old, replacement string) scripted.Turn {
	return scripted.Call("fs_edit", args{"path": path, "edits": []args{{"old": old, "new": replacement}}})
}

func read(path string) scripted.Turn { return scripted.Call("fs_read", args{"path": path}) }
