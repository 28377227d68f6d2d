package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// operator is a user whose commands may start a daemon, which is stopped when the test ends.
type operator struct{ *user }

func newOperator(t *testing.T, script modeltest.Script) operator {
	u := newUser(t, script)
	t.Cleanup(func() {
		stop := exec.Command(binary, "daemon", "stop")
		stop.Env = u.env
		if out, err := stop.CombinedOutput(); err != nil {
			t.Errorf("daemon stop: %v: %s", err, out)
		}
	})
	return operator{u}
}

// out runs a command that must succeed, and returns what it printed.
func (u operator) out(args ...string) string {
	u.t.Helper()
	return strings.TrimSpace(u.heddle(0, args...).stdout.String())
}

func (u operator) decode(v any, args ...string) {
	u.t.Helper()
	if err := json.Unmarshal([]byte(u.out(append(args, "--json")...)), v); err != nil {
		u.t.Fatal(err)
	}
}

func (u operator) latest() protocol.Session {
	u.t.Helper()
	var listed []protocol.Session
	u.decode(&listed, "sessions", "list", "--limit", "1")
	return listed[0]
}

// question waits for one, and returns its number.
func (u operator) question(id string) string {
	u.t.Helper()
	var asked []record.Pending
	u.until("a question is asked", func() bool { u.decode(&asked, "sessions", "questions", id); return len(asked) > 0 })
	return fmt.Sprint(asked[0].ID)
}

func (u operator) finish(id string) string {
	u.t.Helper()
	return u.out("sessions", "attach", id, "--until-idle")
}

// seat is an attached process, and its keyboard.
type seat struct {
	*process
	u    operator
	keys io.WriteCloser
}

func (u operator) sit(args ...string) seat {
	u.t.Helper()
	p := &process{Cmd: exec.CommandContext(u.t.Context(), binary, append([]string{"sessions", "attach"}, args...)...), t: u.t, ended: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = u.project, u.env, &p.stdout, &p.stderr
	keys, err := p.StdinPipe()
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		u.t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		_ = p.Wait() // its state has all that the error would
	}()
	s := seat{p, u, keys}
	s.sees("attached as")
	return s
}

func (s seat) sees(text string) {
	s.t.Helper()
	s.u.sees(s.process, text, 1)
}

func (u operator) sees(p *process, text string, times int) {
	u.t.Helper()
	defer func() {
		if u.t.Failed() {
			u.t.Logf("it showed:\n%s%s", &p.stdout, &p.stderr)
		}
	}()
	u.untilOrExit(p, fmt.Sprintf("%q is shown", text), func() bool { return strings.Count(p.stdout.String()+p.stderr.String(), text) >= times })
}

func (s seat) types(line string) { fmt.Fprintln(s.keys, line) }

// shellOrEcho runs each prompt that starts with "$ ", and repeats any other.
func shellOrEcho(r *modeltest.Request) modeltest.Reply {
	if command, ok := strings.CutPrefix(r.Prompt(), "$ "); ok {
		return bash(command)
	} else if command, ok := strings.CutPrefix(r.Prompt(), "& "); ok {
		return call("bash", fmt.Sprintf(`{"command":%q,"mode":"background"}`, command))
	} else if text, ok := strings.CutPrefix(r.Prompt(), "? "); ok {
		return call("ask", fmt.Sprintf(`{"question":%q}`, text))
	}
	return say("Heard: " + r.Prompt())
}

func TestEverySessionCommandHasAnExample(t *testing.T) {
	u := newOperator(t, modeltest.Sequence())
	var visit func(path ...string)
	visit = func(path ...string) {
		help := u.out(append(path, "--help")...)
		u.has(help, "Examples:")
		for line := range strings.Lines(u.out(append(append([]string{"__complete"}, path...), "")...)) {
			if name, _, ok := strings.Cut(line, "\t"); ok && name[0] != '-' {
				visit(append(slices.Clip(path), name)...)
			}
		}
	}
	visit("sessions")
	visit("access")
}

func TestTheCatalogueNeedsNoDaemon(t *testing.T) {
	u := newOperator(t, shellOrEcho)
	u.out("run", "first")
	id := u.latest().ID
	u.out("sessions", "rename", id[:5], "A", "title")
	u.is(u.out("sessions", "mode", id, "plan"), "plan")
	u.out("sessions", "archive", id)
	u.is(u.out("sessions", "list", "--json"), "[]")
	u.has(u.out("sessions", "list", "--archived"), "A title", "archived")
	u.has(&u.heddle(2, "run", "--session", id, "more").stderr, "restore")
	u.out("sessions", "restore", id)
	u.is(u.out("sessions", "mode", id), "plan")

	fork := u.out("sessions", "fork", id)
	u.out("run", "--session", fork, "second")
	u.has(u.out("sessions", "show", fork), "> first", "> second")
	u.lacks(u.out("sessions", "show", id), "second")

	u.has(&u.heddle(2, "sessions", "delete", "").stderr, "id is empty")
	u.out("sessions", "delete", id)
	u.heddle(2, "sessions", "show", id)
	u.is(u.latest().ID, fork)
	u.heddle(1, "daemon", "status")
}

func TestRewindPreviewsAsksAndCanBeUndone(t *testing.T) {
	u := newOperator(t, shellOrEcho)
	u.out("run", "$ echo one > a; echo one > b")
	u.out("run", "--continue", "$ echo two > a; echo two > b")
	u.write("b", "mine\n")
	files := func() string { return u.read("a") + u.read("b") }
	u.has(u.out("sessions", "diff"), "create a", "+two")

	u.has(u.out("sessions", "rewind", "--dry-run"), "> $ echo two", "modify a", "+one", "keep   b (conflict", "--force")
	u.has(&u.start("y\n", "sessions", "rewind").exits(2).stderr, "--yes")
	u.is(files(), "two\nmine\n")
	u.out("sessions", "rewind", "--yes")
	u.is(files(), "one\nmine\n")
	u.has(u.out("sessions", "show"), "  > $ echo one", "(rewound) > $ echo two", "↩ rewound to entry")
	u.has(u.out("sessions", "export", "--markdown"), "> *Rewound:*")

	u.out("sessions", "rewind", "--undo", "--yes")
	u.is(files(), "two\nmine\n")
	u.out("sessions", "rewind", "--to", "0", "--files", "--force", "--yes")
	u.is(files(), "")
	u.lacks(u.out("sessions", "show"), "(rewound) >")
}

func TestRunSaysWhatWasDeniedAndWhichJobsStopped(t *testing.T) {
	u := newOperator(t, shellOrEcho)
	u.has(&u.heddle(0, "run", "--mode", "ask", "$ echo \u202e > a").stderr, "? │ echo ⟨U+202E⟩ > a", "denied by on-ask")
	u.has(&u.heddle(0, "run", "--json", "--continue", "--on-ask", "allow", "$ echo yes > b").stderr, "allowed by on-ask")
	u.is(u.read("a")+u.read("b"), "yes\n")
	u.has(&u.heddle(0, "run", "& sleep 999").stderr, "sleep 999) was stopped", "--detach")

	u.write("~/other/file", "")
	u.out("run", "--add-dir", "../other", "$ echo in > ../other/file")
	u.is(u.read("~/other/file"), "in\n")
	for _, args := range [][]string{{"--mode", "x"}, {"--on-ask", "x"}, {"--add-dir", "missing"}, {"--worktree"}, {"--worktree", "--continue"}} {
		u.heddle(2, append([]string{"run", "go"}, args...)...)
	}
	u.heddle(1, "daemon", "status")
}

func TestADetachedRunIsAnsweredAndQueuedOnByCommands(t *testing.T) {
	u := newOperator(t, shellOrEcho)
	p := u.heddle(0, "run", "--detach", "--mode", "ask", "--on-ask", "wait", "$ touch made")
	id := strings.TrimSpace(p.stdout.String())
	u.has(&p.stderr, "heddle sessions attach "+id)
	n := u.question(id)
	u.has(u.out("sessions", "list"), "asking")

	u.out("sessions", "send", id, "--queue", "kept")
	u.out("sessions", "send", id, "--queue", "dropped")
	var queue []record.Queued
	u.decode(&queue, "sessions", "queue", id)
	u.out("sessions", "queue", "edit", id, fmt.Sprint(queue[0].Number), "edited")
	u.out("sessions", "queue", "withdraw", id, fmt.Sprint(queue[1].Number))
	u.has(u.out("sessions", "queue", "list", id), "follow-up", "edited")

	u.has(&u.heddle(2, "sessions", "answer", id, n, "yes").stderr, "wants consent")
	u.has(u.out("sessions", "answer", id, n, "--always"), "? │ touch made")
	u.heddle(1, "sessions", "answer", id, n, "--deny")
	shown := u.finish(id)
	u.has(shown, "allowed, and remembered, by", "Heard: edited")
	u.lacks(shown, "dropped")

	var grants []record.Grant
	u.decode(&grants, "sessions", "permissions", id)
	u.out("sessions", "permissions", id, "--forget", grants[0].ID)
	u.out("sessions", "send", id, "$ touch made")
	u.question(id)
	u.out("sessions", "send", id, "--queue", "held")
	u.has(&u.heddle(0, "sessions", "abort", id).stderr, "queue is held")
	u.lacks(u.finish(id), "Heard: held")
	u.out("sessions", "resume", id)
	u.has(u.finish(id), "Heard: held")

	u.has(u.out("run", "--session", id, "--detach", "--json", "? Which one?"), `{"type":"result","status":"running"`)
	u.out("sessions", "answer", id, u.question(id), "the", "second")
	u.finish(id)
	u.has(u.lastRequest().Results(), "the second")
	p = u.heddle(0, "run", "--continue", "--detach")
	u.is(&p.stdout, id+"\n")
	u.lacks(&p.stderr, "goes on")
}

func TestRunInTheDaemonLeavesOnASignalAndAbortsOnCtrlC(t *testing.T) {
	u := newOperator(t, shellOrEcho)
	p := u.start("", "run", "--mode", "ask", "--on-ask", "wait", "$ touch made")
	u.sees(p, "heddle sessions answer", 1)
	u.signal(p, syscall.SIGTERM)
	u.has(&p.exits(130).stderr, "goes on in the daemon")
	u.is(u.latest().Status, protocol.Asking)

	p = u.start("", "run", "--continue")
	u.sees(p, "heddle sessions answer", 1)
	u.signal(p, os.Interrupt)
	p.exits(130)
	u.is(u.latest().Status, record.Aborted)

	// That its questions wait is stored, so the session needs a daemon again.
	u.out("daemon", "stop")
	p = u.start("", "run", "--continue", "$ echo made > made")
	u.sees(p, "heddle sessions answer", 1)
	id := u.latest().ID
	u.out("sessions", "answer", id, u.question(id), "--allow")
	p.exits(0)
	u.is(u.read("made"), "made\n")
}

func TestAttachStreamsSteersAndAnswers(t *testing.T) {
	rest := make(chan struct{})
	u := newOperator(t, func(r *modeltest.Request) modeltest.Reply {
		if r.Prompt() == "slowly" {
			return modeltest.Reply{Text: "Begun, and then a good while later it is ended.", Hang: rest}
		}
		return shellOrEcho(r)
	})
	u.out("run", "hello")
	s := u.sit()
	s.sees("Heard: hello")
	s.types("slowly")
	s.sees("Beg")
	close(rest)
	s.sees("is ended.\n[completed")
	u.is(strings.Count(s.stdout.String(), "Begun"), 1)

	s.types("/alow")
	s.types("/allow")
	s.sees("no question is waiting")
	s.types("/mode ask")
	s.types("$ echo no > a")
	s.sees("? │ echo no > a") // it waits, since someone is there
	s.types("/deny not that")
	u.sees(s.process, "[completed", 3)
	u.has(u.lastRequest().Results(), "not that")

	// Someone else settles a question, and another takes its place before the key is pressed.
	s.types("$ echo no > a")
	id := u.latest().ID
	u.out("sessions", "answer", id, u.question(id), "--deny")
	u.sees(s.process, "[completed", 4)
	s.types("$ echo yes > b")
	s.sees("? │ echo yes > b")
	s.types("/allow")
	s.sees("the questions have changed")
	s.types("/allow " + u.question(id))
	u.sees(s.process, "[completed", 5)
	u.is(u.read("a")+u.read("b"), "yes\n")

	u.out("daemon", "stop")
	u.out("daemon", "start")
	s.sees("connected again")
	s.types("//again")
	s.sees("Heard: /again")
	s.types("/quit")
	u.is(strings.Count(s.exits(0).stdout.String(), "Heard: hello"), 1)
	u.lacks(u.lastRequest().Turns, "/alow")

	for line := range strings.Lines(u.out("sessions", "attach", "--json", "--until-idle")) {
		var update protocol.Update
		if err := json.Unmarshal([]byte(line), &update); err != nil || update == (protocol.Update{}) {
			t.Fatalf("%v: %s", err, line)
		}
	}
}

func TestJobsAndStrandsByCommand(t *testing.T) {
	u := newOperator(t, shellOrEcho)
	id := u.out("run", "--detach", `& read word; printf 'got %s\342\200\256\n' $word; sleep 999`)
	var jobs []record.Job
	u.until("the job runs", func() bool { u.decode(&jobs, "sessions", "jobs", id); return len(jobs) > 0 })
	job := jobs[0].ID
	u.out("sessions", "jobs", "write", id, job, "this")
	u.until("it answers", func() bool { return strings.Contains(u.out("sessions", "jobs", "read", id, job), "got this\ufffd") })
	u.out("sessions", "jobs", "kill", id, job)
	u.finish(id)
	u.has(u.out("sessions", "jobs", "list", id), "killed")

	u.write("web/file", "")
	u.out("sessions", "strands", "create", id, "side", "--tools", "bash, fs_read")
	u.out("sessions", "strands", "set", id, "side", "--dir", "web")
	u.has(u.out("sessions", "strands", id), "bash,fs_read", "web")
	u.out("sessions", "send", id, "--strand", "side", "$ pwd")
	u.has(u.finish(id), "[side] → bash pwd")
	u.has(u.lastRequest().Results(), u.path("web"))
	u.is(len(u.lastRequest().Tools), 2)
	u.heddle(2, "sessions", "strands", "set", id, "nope", "--dir", "web")
	u.heddle(2, "sessions", "strands", "set", id, "side")
	u.out("sessions", "stop", id)
}

func TestAWorktreeKeepsTheCheckoutAsItIs(t *testing.T) {
	u := newOperator(t, shellOrEcho)
	git := exec.Command("sh", "-c", "git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm first")
	git.Dir, git.Env = u.project, u.env
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	u.out("run", "--worktree", "$ echo new > file")
	u.is(u.read("file"), "")
	u.has(u.out("sessions", "diff"), "+new")
	id := u.latest().ID
	u.has(&u.heddle(1, "sessions", "delete", id).stderr, "--force")
	u.out("sessions", "delete", id, "--force")
}
