package main

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-agent/heddle/internal/client"
	"github.com/heddle-agent/heddle/internal/launch"
	"github.com/heddle-agent/heddle/internal/protocol"
)

// keeper is a user who runs a daemon, which ends with the test.
type keeper struct{ *user }

func newKeeper(t *testing.T) keeper {
	k := keeper{newUser(t, steps(say("done")))}
	t.Cleanup(func() { _ = launch.Stop(context.Background(), k.path("~/.heddle")) }) // most tests have stopped it
	return k
}

func (k keeper) must(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

func (k keeper) status() (status protocol.Daemon) {
	k.t.Helper()
	k.must(json.Unmarshal([]byte(k.heddle(0, "daemon", "status", "--json").stdout.String()), &status))
	return status
}

func (k keeper) demand(release string) *client.Client {
	k.t.Helper()
	c, err := client.Local(k.t.Context(), launch.Options{Home: k.path("~/.heddle"), Env: k.env, Start: true, Executable: binary, Release: release})
	k.must(err)
	k.t.Cleanup(func() { c.Close() })
	return c
}

func TestDaemonStartStatusStop(t *testing.T) {
	k := newKeeper(t)
	k.has(&k.heddle(1, "daemon", "status").stderr, "not running")
	k.is(&k.heddle(1, "daemon", "status", "--json").stdout, `{"running":false}`+"\n")
	k.heddle(0, "daemon", "stop")

	racers := []*process{k.start("", "daemon", "start"), k.start("", "daemon", "start"), k.start("", "daemon", "start")}
	for _, p := range racers {
		k.is(&p.exits(0).stdout, &racers[0].stdout)
	}
	k.has(&k.heddle(1, "daemon").stderr, "running already")
	k.has(&k.heddle(1, "daemon", "start", "--listen", "127.0.0.1:0").stderr, "no effect", "heddle daemon stop")

	k.heddle(0, "daemon", "stop")
	k.heddle(1, "daemon", "status")
	k.is(k.read("~/.heddle/daemon.log"), "")
}

func TestDaemonInTheForegroundDrainsAndExitsCleanly(t *testing.T) {
	k := newKeeper(t)
	for _, sig := range []os.Signal{syscall.SIGTERM, os.Interrupt, nil} {
		p := k.start("", "daemon")
		k.untilOrExit(p, "it listens", func() bool { return strings.Contains(p.stderr.String(), "listening on") })
		k.demand("") // a client that stays connected does not hold it up
		if sig == nil {
			k.heddle(0, "daemon", "stop")
		} else {
			k.signal(p, sig)
		}
		k.lacks(&p.exits(0).stderr, "WARN")
	}
}

func TestAClientWaitsOutAKilledDaemon(t *testing.T) {
	k := newKeeper(t)
	k.heddle(0, "daemon", "start")
	c, killed := k.demand(""), k.status().PID
	k.must(syscall.Kill(killed, syscall.SIGKILL))
	k.until("it has died", func() bool {
		_, err := launch.Status(t.Context(), k.path("~/.heddle"))
		return errors.Is(err, launch.ErrNotRunning)
	})
	restart := k.start("", "daemon", "start")
	status, err := protocol.DaemonStatus.Call(t.Context(), c, protocol.None{})
	k.must(err)
	restart.exits(0)
	if status.PID == killed || status.OnDemand {
		t.Errorf("after killing %d: %+v", killed, status)
	}
}

func TestAnOnDemandDaemonGivesWayOnlyToAnotherRelease(t *testing.T) {
	k := newKeeper(t)
	k.demand("")
	first := k.status()
	k.has(&k.heddle(1, "daemon", "start").stderr, "on demand", "heddle daemon stop")
	k.demand(first.Release)
	k.is(k.status().PID, first.PID)
	k.demand("another")
	if next := k.status(); next.PID == first.PID || !next.OnDemand {
		t.Errorf("%+v after %+v", next, first)
	}
}

func TestDaemonListensWhereItIsTold(t *testing.T) {
	k := newKeeper(t)
	k.has(&k.heddle(2, "daemon", "start", "--listen", ":0").stderr, "needs TLS")
	k.has(&k.heddle(2, "daemon", "--listen", "7433").stderr, "HOST:PORT")
	k.has(&k.heddle(2, "daemon", "start", "--listen", "127.0.0.1:0", "--tls-cert", "README.md", "--tls-key", "key").stderr, k.path("README.md"))
	k.write("~/.heddle/config.toml", "[daemon]\nlisen = 1\n")
	k.has(&k.heddle(2, "daemon", "start").stderr, "config.toml:2")

	k.write("~/.heddle/config.toml", "[daemon]\nlisten = \"127.0.0.1:0\"\n")
	k.has(&k.heddle(0, "daemon", "start").stdout, "ws://127.0.0.1:")
	// Even the daemon's own user is a stranger there.
	_, err := client.Remote(t.Context(), k.status().URL, "guess", client.RemoteOptions{})
	k.is(protocol.CodeOf(err), protocol.CodeUnauthorized)
}

// certify writes cert.pem and key.pem, for 127.0.0.1.
func (k keeper) certify() {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	k.must(err)
	k.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
	k.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func TestAMemberOverTLSFromInvitationToRevocation(t *testing.T) {
	k, ctx := newKeeper(t), t.Context()
	k.certify()
	k.has(&k.heddle(0, "daemon", "start", "--listen", "127.0.0.1:0", "--tls-cert", "cert.pem", "--tls-key", "key.pem").stdout, "wss://127.0.0.1:")
	digest := func(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }
	remote := func(secret string) *client.Client {
		c, err := client.Remote(ctx, k.status().URL, secret, client.RemoteOptions{CAFile: k.path("cert.pem")})
		k.must(err)
		t.Cleanup(func() { c.Close() })
		return c
	}
	owner, invitation, token := k.demand(""), client.NewKey(), client.NewKey()
	opened, err := protocol.SessionCreate.Call(ctx, owner, protocol.CreateRequest{Key: "k", Dir: k.project, Env: k.env, Options: protocol.Options{Model: new("anthropic/test")}})
	k.must(err)
	session := protocol.Ref{Session: opened.ID}
	_, err = protocol.AccessInvite.Call(ctx, owner, protocol.InviteRequest{Sharing: protocol.Sharing{Ref: session, Role: protocol.Observer}, Digest: digest(invitation)})
	k.must(err)
	_, err = protocol.AccessJoin.Call(ctx, remote(invitation), protocol.JoinRequest{Name: "ann", Digest: digest(token)})
	k.must(err)

	var end error
	for update, err := range client.Follow(ctx, remote(token), protocol.AttachRequest{Ref: session}) {
		if end = err; update.Snapshot != nil {
			_, err = protocol.AccessRevoke.Call(ctx, owner, protocol.RevokeRequest{Name: "ann"})
			k.must(err)
		}
	}
	k.is(protocol.CodeOf(end), protocol.CodeUnauthorized)
}
