package access_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-agent/heddle/internal/access"
	"github.com/heddle-agent/heddle/internal/protocol"
)

type fixture struct {
	*access.Registry
	t    *testing.T
	path string
}

func open(t *testing.T) *fixture {
	f := &fixture{t: t, path: filepath.Join(t.TempDir(), "state", "access.json")}
	f.restart()
	return f
}

func (f *fixture) restart() {
	f.t.Helper()
	r, err := access.Open(f.path, "Alice", time.Now)
	f.fails(err, 0)
	f.Registry = r
}

func (f *fixture) fails(err error, code protocol.Code) {
	f.t.Helper()
	if protocol.CodeOf(err) != code {
		f.t.Fatalf("got %v (code %d), want code %d", err, protocol.CodeOf(err), code)
	}
}

func (f *fixture) same(got, want any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatal(diff)
	}
}

func sharing(session string, role protocol.Role) protocol.Sharing {
	return protocol.Sharing{Ref: protocol.Ref{Session: session}, Role: role}
}

func (f *fixture) invite(session string, role protocol.Role) (secret string) {
	f.t.Helper()
	secret = access.NewSecret()
	_, err := f.Invite(protocol.InviteRequest{Sharing: sharing(session, role), Digest: access.Digest(secret)})
	f.fails(err, 0)
	return secret
}

func (f *fixture) join(secret, name, token string) error {
	c, _, err := f.Admit(secret)
	if err == nil {
		_, err = f.Join(c, protocol.JoinRequest{Name: name, Digest: access.Digest(token)})
	}
	return err
}

func (f *fixture) admit(token string) (access.Caller, context.Context) {
	f.t.Helper()
	c, ctx, err := f.Admit(token)
	f.fails(err, 0)
	return c, ctx
}

func (f *fixture) member(name string, role protocol.Role) (token string) {
	f.t.Helper()
	token = access.NewSecret()
	f.fails(f.join(f.invite("s1", role), name, token), 0)
	return token
}

func (f *fixture) refuses(token string) {
	f.t.Helper()
	_, _, err := f.Admit(token)
	f.fails(err, protocol.CodeUnauthorized)
}

func TestAnInvitationMakesOneMemberAndStoresNoSecret(t *testing.T) {
	f := open(t)
	secret, token := f.invite("s1", ""), access.NewSecret()
	guest, _ := f.admit(secret)
	f.same([]any{guest.Name, f.Role(guest, "s1")}, []any{"", protocol.Role("")})
	f.fails(f.join(secret, "bob", token), 0)

	f.restart()
	f.fails(f.join(secret, "bob", token), 0) // its reply was lost
	f.fails(f.join(secret, "eve", access.NewSecret()), protocol.CodeUnauthorized)
	f.fails(f.join(secret, "bob", access.NewSecret()), protocol.CodeUnauthorized)
	bob, _ := f.admit(token)
	f.same([]any{bob.Name, f.Role(bob, "s1"), f.Role(bob, "s2"), f.Sessions(bob)}, []any{"bob", protocol.Observer, protocol.Role(""), []string{"s1"}})
	f.same([]int{len(f.List().Members), len(f.List().Invitations)}, []int{1, 0})
	for _, wrong := range []string{"", "bob", access.Digest(token)} {
		f.refuses(wrong)
	}
	f.same(f.Role(access.Caller{Name: "bob"}, "s1"), protocol.Role(""))

	text, _ := os.ReadFile(f.path)
	info, _ := os.Stat(f.path)
	f.same([]any{strings.Contains(string(text), secret), strings.Contains(string(text), token), info.Mode()}, []any{false, false, os.FileMode(0o600)})
}

func TestOnlyOneOfManyJoinersWins(t *testing.T) {
	f := open(t)
	secret := f.invite("s1", protocol.Operator)
	var won atomic.Int32
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			if f.join(secret, fmt.Sprint("user", i), access.NewSecret()) == nil {
				won.Add(1)
			}
		})
	}
	all.Wait()
	f.same([]int{int(won.Load()), len(f.List().Members)}, []int{1, 1})
}

func TestNobodyPassesForAnother(t *testing.T) {
	f := open(t)
	f.member("Bob", protocol.Delegate)
	secret := f.invite("s1", "")
	for _, name := range []string{"bob", "B0B", "b.ob", "alice", "A1ice", "Owner", "on-ask", "onask", "HEDDLE"} {
		f.fails(f.join(secret, name, access.NewSecret()), protocol.CodeConflict)
	}
	for _, name := range []string{"", "bob ", "b\u043eb", "bob\u200b", "bob\n", "\x1b[2J", "-x", "0123", strings.Repeat("x", 33)} {
		f.fails(f.join(secret, name, access.NewSecret()), protocol.CodeInvalid)
	}
	f.fails(f.join(secret, "carol", secret), protocol.CodeInvalid)
	f.fails(f.join(secret, "carol", ""), protocol.CodeInvalid)
	f.fails(f.join(secret, "carol", access.NewSecret()), 0)
}

func TestRoles(t *testing.T) {
	f := open(t)
	token := f.member("bob", protocol.Operator)
	bob, _ := f.admit(token)
	f.fails(f.join(f.invite("s1", protocol.Observer), "", token), 0)
	f.fails(f.join(f.invite("s2", protocol.Delegate), "BOB", token), 0)
	f.same(f.List().Members[0].Roles, map[string]protocol.Role{"s1": protocol.Operator, "s2": protocol.Delegate})

	for _, role := range []protocol.Role{protocol.Owner, "admin"} {
		_, err := f.Invite(protocol.InviteRequest{Sharing: sharing("s1", role), Digest: access.Digest("x")})
		f.fails(err, protocol.CodeInvalid)
		f.fails(f.Set(protocol.SetRequest{Sharing: sharing("s1", role), Member: "bob"}), protocol.CodeInvalid)
	}
	f.same(f.Role(bob, "s1"), protocol.Operator)
	f.fails(f.Set(protocol.SetRequest{Sharing: sharing("s1", ""), Member: "nobody"}), protocol.CodeNotFound)
	f.fails(f.Set(protocol.SetRequest{Sharing: sharing("s1", ""), Member: "Bob"}), 0)
	f.same(f.Sessions(bob), []string{"s2"})

	secret := f.invite("s2", "")
	f.fails(f.Drop("s2"), 0)
	f.refuses(secret)
	f.same(len(f.Sessions(bob)), 0)
}

func TestRevokingEndsConnectionsAndCannotBeUndoneByAResend(t *testing.T) {
	f := open(t)
	secret, token := f.invite("s1", protocol.Operator), access.NewSecret()
	f.fails(f.join(secret, "bob", token), 0)
	bob, ctx := f.admit(token)
	_, other := f.admit(f.member("carol", ""))
	f.fails(f.Revoke("bbo"), protocol.CodeNotFound)
	for range 2 {
		f.fails(f.Revoke("bob"), 0)
	}
	f.fails(context.Cause(ctx), protocol.CodeUnauthorized)
	f.fails(f.Check(bob), protocol.CodeUnauthorized)
	f.fails(other.Err(), 0)
	f.fails(f.join(secret, "bob", token), protocol.CodeUnauthorized)
	_, err := f.Invite(protocol.InviteRequest{Sharing: sharing("s1", ""), Digest: access.Digest("later")})
	f.fails(err, 0)
	f.fails(f.join("later", "Bob", "another token"), protocol.CodeConflict)
	f.same(f.Role(bob, "s1"), protocol.Role(""))

	req := protocol.InviteRequest{Sharing: sharing("s1", ""), Digest: access.Digest("secret")}
	first, _ := f.Invite(req)
	_, guest := f.admit("secret")
	f.fails(f.Revoke(first.ID), 0)
	f.fails(context.Cause(guest), protocol.CodeUnauthorized)
	f.restart()
	again, _ := f.Invite(req)
	f.same(again, first)
	f.refuses("secret")
}

func TestRotation(t *testing.T) {
	f := open(t)
	old, fresh := f.member("bob", protocol.Operator), access.NewSecret()
	_, ctx := f.admit(old)
	rotate := func(secret string) {
		_, err := f.Rotate(protocol.RotateRequest{Member: "bob", Digest: access.Digest(secret)})
		f.fails(err, 0)
	}
	rotate("first")
	rotate("second")
	f.fails(context.Cause(ctx), protocol.CodeUnauthorized)
	f.restart()
	for _, token := range []string{old, "first", ""} {
		f.refuses(token)
	}
	f.fails(f.join("second", "", old), protocol.CodeInvalid)
	f.fails(f.join("second", "eve", fresh), 0)
	rotate("second") // sent again, late
	bob, _ := f.admit(fresh)
	f.same([]any{bob.Name, f.Role(bob, "s1")}, []any{"bob", protocol.Operator})
}

func TestExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		for _, seconds := range []int{-1, 31 * 24 * 3600} {
			_, err := f.Invite(protocol.InviteRequest{Sharing: sharing("s1", ""), Digest: access.Digest("x"), Seconds: seconds})
			f.fails(err, protocol.CodeInvalid)
		}
		token, secret, made := f.member("bob", ""), f.invite("s1", ""), time.Now()
		guest, ctx := f.admit(secret)
		<-ctx.Done()
		f.same(time.Since(made), 24*time.Hour)
		f.fails(context.Cause(ctx), protocol.CodeUnauthorized)
		_, err := f.Join(guest, protocol.JoinRequest{Name: "late", Digest: access.Digest("late")})
		f.fails(err, protocol.CodeUnauthorized)
		f.same(len(f.List().Invitations), 0)
		f.admit(token)
	})
}

func TestADamagedFileIsAnErrorAndIsLeftAlone(t *testing.T) {
	f := open(t)
	f.member("bob", protocol.Operator)
	good, _ := os.ReadFile(f.path)
	for _, text := range []string{"", "{}", "null", string(good[:len(good)/2]), `{"version":2}`, strings.ReplaceAll(string(good), "operator", "owner")} {
		f.fails(os.WriteFile(f.path, []byte(text), 0o600), 0)
		_, err := access.Open(f.path, "Alice", time.Now)
		f.fails(err, protocol.CodeFailed)
		after, _ := os.ReadFile(f.path)
		f.same([]any{string(after), strings.Contains(err.Error(), f.path)}, []any{text, true})
	}
}

func TestAChangeThatCannotBeSavedIsNotMade(t *testing.T) {
	f := open(t)
	f.fails(f.Drop("s1"), 0)
	f.fails(os.WriteFile(filepath.Dir(f.path), nil, 0o600), 0) // which also shows that Drop wrote nothing
	_, err := f.Invite(protocol.InviteRequest{Sharing: sharing("s1", ""), Digest: access.Digest("secret")})
	f.fails(err, protocol.CodeFailed)
	f.refuses("secret")
}
