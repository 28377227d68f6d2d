package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
)

// mark makes every process that Heddle starts for the user recognisable, and
// returns a count of those that are alive, Heddle included.
func (u *user) mark() (alive func() int) {
	mark := "MARK=" + strings.ToLower(rand.Text()[:8])
	u.env = append(u.env, mark)
	return func() (n int) {
		paths, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, path := range paths {
			if env, _ := os.ReadFile(path); strings.Contains(string(env), mark) {
				n++
			}
		}
		return n
	}
}

// stubborn leaves processes that a plain kill of the shell or its group would miss.
const stubborn = "echo two >> ledger; setsid sleep 999 & (nohup sleep 999 >/dev/null 2>&1 &); touch started; sleep 999"

func (u *user) startThreeCalls(model string) (p *process, alive func() int) {
	alive = u.mark()
	p = u.start("", "run", "--model", model, "go")
	u.untilOrExit(p, "the second call is running", func() bool { _, err := os.Stat(u.path("started")); return err == nil && alive() >= 4 })
	return p, alive
}

func threeCalls() modeltest.Script {
	return steps(bash("echo one >> ledger", stubborn, "echo three >> ledger"), say("done"))
}

func TestKilledMidCommand(t *testing.T) {
	inEachDialect(t, func(t *testing.T, model string) {
		u := newUser(t, threeCalls())
		p, alive := u.startThreeCalls(model)
		u.has(&u.heddle(0, "sessions", "list").stdout, "running")
		u.has(&u.heddle(1, "run", "--continue").stderr, "another process has it open")
		u.signal(p, syscall.SIGKILL)
		p.exits(-1)
		u.until("no process is left", func() bool { return alive() == 0 })
		u.has(&u.heddle(0, "sessions", "list").stdout, "interrupted")

		u.is(&u.heddle(0, "run", "--continue").stdout, "done\n")
		last := u.lastRequest()
		u.is([]any{u.read("ledger"), last.Prompt(), last.Extends(u.server.Requests()[0])}, []any{"one\ntwo\n", "", true})
		u.has(last.Results()[1].Text, "Interrupted")
	})
}

func TestKilledMidStream(t *testing.T) {
	inEachDialect(t, func(t *testing.T, model string) {
		answer := "The first half and then the second half."
		u := newUser(t, modeltest.Sequence(bash("echo one >> ledger; setsid sleep 999 &"), modeltest.Reply{Text: answer, Hang: make(chan struct{})}, say(answer)))
		alive := u.mark()
		p := u.start("", "run", "--json", "--model", model, "go")
		u.untilOrExit(p, "the answer is streaming", func() bool { return strings.Contains(p.stdout.String(), `{"type":"text"`) })
		u.signal(p, syscall.SIGKILL)
		p.exits(-1)
		u.until("no process is left", func() bool { return alive() == 0 })

		p = u.heddle(0, "run", "--continue")
		u.is([]any{&p.stdout, u.read("ledger")}, []any{answer + "\n", "one\n"})
		u.has(&p.stderr, "1 attempt unreported")
		requests := u.server.Requests()
		u.is(string(requests[2].Body), string(requests[1].Body))
	})
}

func TestH1EachCallIsAnsweredAheadOfNewText(t *testing.T) {
	for sig, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 130, syscall.SIGKILL: -1} {
		t.Run(sig.String(), func(t *testing.T) {
			inEachDialect(t, func(t *testing.T, name string) {
				u := newUser(t, threeCalls())
				p, alive := u.startThreeCalls(name)
				u.signal(p, sig)
				u.is(&p.exits(status).stdout, "")
				u.until("no process is left", func() bool { return alive() == 0 })

				u.heddle(0, "run", "--continue", "go on")
				u.is([]any{u.read("ledger"), len(u.server.Requests())}, []any{"one\ntwo\n", 2})
				turns := u.lastRequest().Turns
				turns = turns[len(turns)-4:]
				u.is([]any{turns[0].Role, turns[1].Role, turns[2].Role, turns[3].Text}, []any{model.Tool, model.Tool, model.Tool, "go on"})
				u.has(turns[1].Text, "Interrupted")
				u.has(turns[2].Text, "Not run")
			})
		})
	}
}

func TestADamagedSessionHidesNoOther(t *testing.T) {
	u := newUser(t, steps(say("ok")))
	u.heddle(0, "run", "first")
	files, _ := filepath.Glob(u.path("~/.heddle/workspaces/*/sessions/*/session.db"))
	u.heddle(0, "run", "second")
	if err := os.WriteFile(files[0], []byte(strings.Repeat("garbage ", 1000)), 0o600); err != nil {
		t.Fatal(err)
	}
	u.has(&u.heddle(0, "sessions", "list").stdout, "unreadable", "second")
	u.has(&u.heddle(1, "run", "--session", filepath.Base(filepath.Dir(files[0])), "go").stderr, files[0], "not a database")
}
