package main

import (
	"os"
	"strings"
	"testing"
)

// guest is another person, with a home of their own and no keys.
func (u operator) guest() operator {
	home := u.t.TempDir()
	return operator{&user{t: u.t, home: home, project: home, env: []string{"HOME=" + home, "PATH=/usr/bin:/bin", "WHOSE=guest"}}}
}

// newSharer has a daemon that listens, and a session with a transcript.
func newSharer(t *testing.T) (u operator, id string) {
	u = newOperator(t, shellOrEcho)
	u.env = append(u.env, "WHOSE=owner")
	u.out("daemon", "start", "--listen", "127.0.0.1:0")
	u.out("run", "hello")
	return u, u.latest().ID
}

func TestNoInvitationIsMadeThatCouldNotBeUsed(t *testing.T) {
	u := newOperator(t, shellOrEcho)
	u.out("run", "hello")
	id := u.latest().ID
	u.has(&u.heddle(2, "access", "invite", id, "--yes").stderr, "--listen")
	u.has(u.out("access", "list", "--json"), `"invitations":[]`)

	u.out("daemon", "stop")
	u.out("daemon", "start", "--listen", "127.0.0.1:0")
	u.has(&u.start("y\n", "access", "invite", id).exits(2).stderr, "transcript", "--yes")
	for _, flag := range []string{"--role=owner", "--expires=0s", "--expires=1000h", "--url=example.com"} {
		u.heddle(2, "access", "invite", id, "--yes", flag)
	}
	u.has(u.out("access", "list", "--json"), `"invitations":[]`)
}

func TestAMemberJoinsTakesPartAndIsRevoked(t *testing.T) {
	u, id := newSharer(t)
	link := u.out("access", "invite", id[:6], "--yes")
	bob, eve := u.guest(), u.guest()
	bob.has(&bob.heddle(2, "access", "join", link).stderr, "--name")
	bob.heddle(1, "access", "join", link, "--name", "owner")
	bob.has(&bob.start("\ufeff"+link+"\r\n", "access", "join", "-", "--name", "bob", "--server", "work").exits(0).stderr, "heddle sessions attach "+id)
	bob.out("access", "join", link, "--name", "bob")
	eve.has(&eve.heddle(1, "access", "join", link, "--name", "eve").stderr, "has been used")
	eve.is(eve.out("access", "servers", "--json"), "[]")
	if info, err := os.Stat(bob.path("~/.heddle/servers.toml")); err != nil || info.Mode() != 0o600 {
		t.Fatal(info, err)
	}

	u.is(bob.out("sessions", "show", id), u.out("sessions", "show", id))
	bob.has(bob.out("sessions", "show", "--server", "work", id[:4]), "Heard: hello")
	bob.has(&bob.heddle(0, "sessions", "list").stderr, "--server work")
	bob.has(&bob.heddle(1, "sessions", "send", id, "hi").stderr, "observer")

	u.out("access", "set", "bob", id, "operator")
	u.has(u.out("access", "list"), "bob", "operator")
	owner := u.sit(id)
	_ = owner.keys.Close() // so only bob is there to answer
	seat := bob.sit(id)
	owner.sees("bob (operator) joined")
	seat.types("/mode ask")
	seat.types("$ echo $WHOSE > whose")
	seat.sees("? │ echo $WHOSE")
	seat.types("/allow")
	u.sees(owner.process, "[completed", 2)
	u.has(&owner.stdout, "bob> $ echo", "allowed by bob")
	u.lacks(&owner.stdout, " left")
	u.is(u.read("whose"), "owner\n")
	u.has(u.out("sessions", "export", "--markdown"), "## User: bob")

	u.out("access", "revoke", "bob")
	bob.has(&seat.exits(1).stderr, "revoked")
	owner.sees("bob (operator) left")
	bob.heddle(1, "sessions", "show", id)
	bob.out("access", "leave")
	bob.lacks(bob.read("~/.heddle/servers.toml"), "token")
	bob.heddle(1, "daemon", "status")
}

func TestASecondInvitationAndARotationKeepOneMember(t *testing.T) {
	u, first := newSharer(t)
	u.out("run", "another")
	second := u.latest().ID
	bob := u.guest()
	link := u.out("access", "invite", first, "--yes")
	bob.out("access", "join", link, "--name", "bob")
	server, _, _ := strings.Cut(strings.TrimPrefix(link, "ws://"), "#")
	bob.env = append(bob.env, "HEDDLE_SERVER="+strings.TrimSuffix(server, "/"))
	bob.heddle(2, "sessions", "show", second)
	bob.out("access", "join", u.out("access", "invite", second, "--yes"))

	stolen := bob.read("~/.heddle/servers.toml")
	link = u.out("access", "rotate", "bob")
	bob.heddle(1, "sessions", "list")
	bob.has(&bob.heddle(0, "access", "join", link).stderr, "as bob")
	bob.has(bob.out("sessions", "list"), first, second)
	thief := u.guest()
	thief.write("~/.heddle/servers.toml", stolen)
	thief.heddle(1, "sessions", "show", first)

	u.out("access", "set", "bob", first, "none")
	bob.lacks(bob.out("sessions", "list"), first)
}
