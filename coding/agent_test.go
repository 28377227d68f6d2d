package coding_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/coding"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/workspace/workspacetest"
)

type args = map[string]any

// agent is a real session whose model makes whatever calls the test wants.
type agent struct {
	*workspacetest.Project
	config  coding.Config
	path    string
	session *heddle.Session
	today   time.Time

	turns []scripted.Turn
	last  model.Request
}

func newAgent(t *testing.T, config coding.Config) *agent {
	a := &agent{Project: workspacetest.NewProject(t, workspacetest.OpenLocal), config: config, path: filepath.Join(t.TempDir(), "session.db")}
	a.today = time.Date(2030, 1, 31, 23, 59, 0, 0, time.UTC)
	a.config.Workspace, a.config.Now = a.Workspace, func() time.Time { return a.today }
	a.open()
	t.Cleanup(func() { a.Must(a.session.Close()) })
	return a
}

func (a *agent) open() {
	feature, err := coding.New(a.config)
	a.Must(err)
	script := scripted.Func(func(_ context.Context, request model.Request) (turn scripted.Turn) {
		a.last, turn, a.turns = request, a.turns[0], a.turns[1:]
		return turn
	})
	a.session, err = heddle.Open(a.Context(), a.path, heddle.Agent{Model: script, Features: []heddle.Feature{feature}})
	a.Must(err)
}

func (a *agent) restart() {
	a.Must(a.session.Close())
	a.open()
}

// run plays one run, and returns the results and the notes that it gave the model.
func (a *agent) run(turns ...scripted.Turn) (results []model.Message, notes string) {
	a.Helper()
	known := len(a.last.Messages)
	a.turns = append(turns, scripted.Say("done"))
	_, err := a.session.Ask(a.Context(), heddle.Text("go"))
	a.Must(err)
	for _, message := range a.last.Messages[known:] {
		if message.Role == model.Tool {
			results = append(results, message)
		} else if message.Role == model.User && message.Text() != "go" {
			notes += message.Text()
		}
	}
	return results, notes
}

// ok makes a call that must succeed.
func (a *agent) ok(name string, in args) string {
	a.Helper()
	results, _ := a.run(scripted.Call(name, in))
	if results[0].IsError {
		a.Fatalf("%s %v: %s", name, in, results[0].Text())
	}
	return results[0].Text()
}

// fails makes a call that must fail, saying want.
func (a *agent) fails(name string, in args, want string) {
	a.Helper()
	if results, _ := a.run(scripted.Call(name, in)); !results[0].IsError || !strings.Contains(results[0].Text(), want) {
		a.Errorf("%s %v gave %q; want an error with %q", name, in, results[0].Text(), want)
	}
}

func (a *agent) equal(got, want string) {
	if a.Helper(); got != want {
		a.Errorf("got  %q\nwant %q", got, want)
	}
}

// count checks how often each text occurs.
func (a *agent) count(in string, want map[string]int) {
	a.Helper()
	for text, n := range want {
		if got := strings.Count(in, text); got != n {
			a.Errorf("%q occurs %d times, not %d, in:\n%.3000s", text, got, n, in)
		}
	}
}

func edit(path, from, to string) args {
	return args{"path": path, "edits": []args{{"old": from, "new": to}}}
}
