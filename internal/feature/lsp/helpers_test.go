package lsp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/coding"
	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/feature/lsp"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/workspace"
	"github.com/heddle-agent/heddle/workspace/workspacetest"
)

// agent is a real session on a real workspace, whose model makes the calls that the test wants.
type agent struct {
	*workspacetest.Project
	servers *lsp.Servers
	session *heddle.Session
	strand  string
	turn    *scripted.Turn
	// heard is what the model was given after its latest turn.
	heard []model.Message
}

// withReal opens a project that has a ready profile, whose programs must be on this process's PATH.
func withReal(t testing.TB, profile string, programs ...string) (*workspacetest.Project, lsp.Config) {
	if testing.Short() {
		t.Skip("a real server is slow to start")
	}
	var dirs []string
	for _, program := range programs {
		found, err := exec.LookPath(program)
		if err != nil && os.Getenv("HEDDLE_TEST_PROGRAMS") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("this needs %s on the PATH", program)
		}
		real, _ := filepath.EvalSymlinks(found)
		dirs = append(dirs, filepath.Dir(found), filepath.Dir(real))
	}
	p := workspacetest.NewProject(t, func(t testing.TB, c workspace.Config) workspace.Workspace {
		c.Environ, c.Hide = append(c.Environ, "PATH="+strings.Join(dirs, ":")+":/usr/bin:/bin"), []string{"secret*"}
		return workspacetest.OpenLocal(t, c)
	})
	p.NeedJail()
	parsed, err := config.Parse(config.File{Text: "[lsp." + profile + "]"}, config.Known{})
	p.Must(err)
	l := parsed.LSP[profile]
	return p, lsp.Config{Workspace: p.Workspace, Languages: []lsp.Language{
		{Name: profile, Command: l.Command, Prelude: l.Prelude, Extensions: l.Extensions, Roots: l.Roots, Settings: l.Settings},
	}, Patience: 5 * time.Minute, Wait: 5 * time.Minute}
}

func newAgent(p *workspacetest.Project, c lsp.Config) *agent {
	a := &agent{Project: p, servers: lsp.New(c), strand: heddle.Main}
	tools, err := coding.New(coding.Config{Workspace: p.Workspace})
	a.Must(err)
	script := scripted.Func(func(_ context.Context, request model.Request) scripted.Turn {
		for a.heard = request.Messages; slices.ContainsFunc(a.heard, func(m model.Message) bool { return m.Role == model.Assistant }); {
			a.heard = a.heard[1:]
		}
		if turn := a.turn; turn != nil {
			a.turn = nil
			return *turn
		}
		return scripted.Say("done")
	})
	a.session, err = heddle.Open(a.Context(), filepath.Join(a.TempDir(), "s.db"), heddle.Agent{Model: script, Features: []heddle.Feature{tools, a.servers.Feature()}})
	a.Must(err)
	a.Cleanup(func() { a.Must(a.session.Close()) })
	return a
}

type said struct {
	testing.TB
	text string
}

// play runs a turn, or with nil only asks, and returns all that the model then heard.
func (a *agent) play(turn *scripted.Turn) said {
	a.Helper()
	a.turn = turn
	_, err := a.session.On(a.strand).Ask(a.Context(), heddle.Text("go"))
	a.Must(err)
	var texts []string
	for _, m := range a.heard {
		texts = append(texts, m.Text())
	}
	return said{a.TB, strings.Join(texts, "\n")}
}

func (a *agent) call(name string, args any) said {
	a.Helper()
	return a.play(new(scripted.Call(name, args)))
}

type args = map[string]any

// lsp calls the tool. place is PATH or PATH:LINE.
func (a *agent) lsp(action, symbol, place string, more ...args) said {
	a.Helper()
	path, line, _ := strings.Cut(place, ":")
	all := args{"action": action, "symbol": symbol, "path": path, "line": json.Number(line)}
	for _, m := range more {
		maps.Copy(all, m)
	}
	return a.call("lsp", all)
}

func editing(path, from, to string) args {
	return args{"path": path, "edits": []args{{"old": from, "new": to}}}
}

func (a *agent) edit(path, from, to string) said {
	a.Helper()
	a.call("fs_read", args{"path": path})
	return a.call("fs_edit", editing(path, from, to))
}

func (a *agent) bash(script string) said {
	a.Helper()
	return a.call("bash", args{"command": script})
}

// applying returns the arguments that apply a preview.
func (s said) applying(name string) args {
	s.Helper()
	plan := regexp.MustCompile(`"plan": "(\w+)"`).FindStringSubmatch(s.text)
	if plan == nil {
		s.Fatalf("no plan in:\n%s", s.text)
	}
	return args{"new_name": name, "plan": plan[1]}
}

func (s said) is(lines ...string) {
	if s.Helper(); s.text != strings.Join(lines, "\n") {
		s.Errorf("got:\n%s\nwant:\n%s", s.text, strings.Join(lines, "\n"))
	}
}

func (s said) has(mentions ...string) said {
	s.Helper()
	for _, mention := range mentions {
		if !strings.Contains(s.text, mention) {
			s.Errorf("want %q in:\n%s", mention, s.text)
		}
	}
	return s
}

func (s said) lacks(mentions ...string) said {
	s.Helper()
	for _, mention := range mentions {
		if strings.Contains(s.text, mention) {
			s.Errorf("do not want %q in:\n%s", mention, s.text)
		}
	}
	return s
}

// eventually returns a result together with the notes that follow it, once they have a mention.
func (a *agent) eventually(first said, mention string) said {
	a.Helper()
	for deadline, tick := time.Now().Add(3*time.Minute), time.Tick(20*time.Millisecond); !strings.Contains(first.text, mention); <-tick {
		if time.Now().After(deadline) {
			a.Fatalf("never heard %q in:\n%s", mention, first.text)
		} else if more := a.play(nil).text; more != "go" {
			first.text += fmt.Sprint("\n", more)
		}
	}
	return first
}
