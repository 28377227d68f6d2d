package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// foreground runs the daemon as a process of the test's, and returns once it listens.
func (u *user) foreground(flags ...string) *process {
	u.t.Helper()
	p := u.start("", append([]string{"daemon"}, flags...)...)
	u.untilOrExit(p, "the daemon listens", func() bool { return strings.Contains(p.stderr.String(), "listening on") })
	return p
}

// history is the entries that a seat attached with --json has been given, as JSON.
func (s seat) history() (entries []string) {
	for line := range strings.Lines(s.stdout.String()) {
		var u protocol.Update
		var got []record.Entry
		if json.Unmarshal([]byte(line), &u); u.Snapshot != nil { //nolint:errcheck // the last line may be half written
			got = u.Snapshot.Entries
		} else if u.Event != nil && u.Event.Entry != nil {
			got = append(got, *u.Event.Entry)
		}
		for _, e := range got {
			text, _ := json.Marshal(e)
			entries = append(entries, string(text))
		}
	}
	return entries
}

func TestTwoPeopleShareASessionAcrossAKill(t *testing.T) {
	u := newOperator(t, steps(
		bash("echo first >> ledger"),
		bash("echo second >> ledger; sleep 999"),
		bash("echo third >> ledger"),
		say("All three are done."),
	))
	daemon := u.foreground("--listen", "127.0.0.1:0")
	id := u.out("run", "--detach", "--mode", "ask", "--on-ask", "wait", "do three things")

	ann, ola := u.guest(), u.guest()
	ann.out("access", "join", u.out("access", "invite", id, "--role", "operator", "--yes"), "--name", "ann")
	ola.out("access", "join", u.out("access", "invite", id, "--yes"), "--name", "ola")
	operator, observer := ann.sit(id, "--json"), ola.sit(id, "--json")
	operator.sees(`{"name":"ola","role":"observer"}`)

	first := ann.question(id)
	ola.has(&ola.heddle(1, "sessions", "answer", id, first, "--allow").stderr, "observer")
	ann.out("sessions", "answer", id, first, "--allow")
	u.until("the first command has run", func() bool { return u.read("ledger") == "first\n" })
	u.out("sessions", "answer", id, u.question(id), "--allow")
	u.until("the second is running", func() bool { return u.read("ledger") == "first\nsecond\n" })
	operator.types("be brief")
	operator.sees("be brief")

	u.signal(daemon, syscall.SIGKILL)
	daemon.exits(-1)
	observer.sees("lost the daemon")
	// The owner's next look starts a daemon with no keys, at the same address, and lends the session its key.
	u.sit(id)
	operator.sees("connected again")
	ann.out("sessions", "answer", id, ann.question(id), "--allow")
	for _, s := range []seat{operator, observer} {
		s.sees(`"outcome":{"run":"main#1","status":"completed"`)
	}

	var stored struct{ Entries []json.RawMessage }
	u.decode(&stored, "sessions", "show", id)
	u.is(len(operator.history()), len(stored.Entries))
	u.is(operator.history(), observer.history())
	u.has(fmt.Sprint(observer.history()), `be brief"}]},"author":"ann"`, "Interrupted", "All three are done.")
	u.is(u.read("ledger"), "first\nsecond\nthird\n")
}
