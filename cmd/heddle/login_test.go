package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/internal/login/logintest"
	"github.com/heddle-agent/heddle/internal/modeltest"
)

// subscriber is a user whose provider takes only the live tokens of a local issuer.
type subscriber struct {
	*user
	issuer *logintest.Issuer
}

func newSubscriber(t *testing.T, script modeltest.Script) subscriber {
	u := subscriber{user: newUser(t, script)}
	gate := httptest.NewUnstartedServer(nil)
	api := "http://" + gate.Listener.Addr().String()
	u.issuer = logintest.New(t, api)
	provider, _ := url.Parse(u.server.BaseURL(modeltest.Responses))
	proxy := httputil.NewSingleHostReverseProxy(provider)
	gate.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token := r.Header.Get("Authorization"); !u.issuer.Accepts(token) {
			http.Error(w, `{"error":{"message":"no such token: `+token+`"}}`, http.StatusUnauthorized)
			return
		}
		r.Header.Set("Authorization", "Bearer "+modeltest.Key)
		proxy.ServeHTTP(w, r)
	})
	gate.Start()
	t.Cleanup(gate.Close)
	u.write("~/.heddle/config.toml", fmt.Sprintf("[login]\nissuer = %q\nbase_url = %q\n", u.issuer.URL, api))
	u.write("~/browser", "#!/bin/sh\necho \"$1\" > ~/opened\n")
	if err := os.Chmod(u.path("~/browser"), 0o700); err != nil {
		t.Fatal(err)
	}
	u.env = append(u.env, "BROWSER="+u.path("~/browser"))
	return u
}

var signInLink = regexp.MustCompile(`(?m)^http://\S+\n`)

// link waits for the address that a login prints.
func (u subscriber) link(stderr *output) string {
	u.until("the address is printed", func() bool { return signInLink.MatchString(stderr.String()) })
	return strings.TrimSpace(signInLink.FindString(stderr.String()))
}

func (u subscriber) signIn() *process {
	p := u.start("", "login")
	link := u.link(&p.stderr)
	u.until("the browser is opened", func() bool { return u.read("~/opened") == link+"\n" })
	_, back := u.issuer.Visit(link)
	u.issuer.Visit(back)
	return p.exits(0)
}

// keptSecret wants no token in what these processes printed, or in any file but the logins.
func (u subscriber) keptSecret(all ...*process) {
	u.t.Helper()
	for _, p := range all {
		u.lacks(p.stdout.String()+p.stderr.String(), logintest.Secret, "eyJ")
	}
	u.is(filepath.WalkDir(u.home, func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), logintest.Secret) && filepath.Dir(path) != u.path("~/.heddle/logins") {
			u.t.Errorf("%s holds a token", path)
		}
		return err
	}), nil)
}

func TestLoginRunAndLogout(t *testing.T) {
	u := newSubscriber(t, steps(bash("cat ~/.heddle/logins/default.json"), say("Hello")))
	u.is(&u.heddle(0, "login", "--status", "--json").stdout, "[]\n")
	login := u.signIn()
	u.has(&login.stderr, "signed in as ada@example.com")
	status := u.heddle(0, "login", "--status", "--json")
	u.has(&status.stdout, `[{"profile":"default","signed_in":true,"email":"ada@example.com"`)

	run := u.heddle(0, "run", "--model", "chatgpt/test", "hi")
	u.is(&run.stdout, "Hello\n")
	u.lacks(string(u.lastRequest().Body), "max_output_tokens", logintest.Secret)
	u.is([]any{gjson.GetBytes(u.lastRequest().Body, "tools").Exists(), u.lastRequest().Tools[0].Name}, []any{false, "bash"})

	u.issuer.Disconnect()
	refused := u.heddle(1, "run", "--model", "chatgpt/test", "hi")
	u.has(&refused.stderr, "sign in again")

	again, logout := u.signIn(), u.heddle(0, "login", "--logout")
	u.is(u.issuer.Counts(), logintest.Counts{Clients: 1})
	u.has(&u.heddle(0, "login", "--status").stdout, "signed out")
	u.has(&u.heddle(2, "run", "--model", "chatgpt/test", "hi").stderr, "`heddle login`")
	u.keptSecret(login, status, run, refused, again, logout)
}

func TestLoginTakesAPastedAddress(t *testing.T) {
	u := newSubscriber(t, steps(say("Hello")))
	var stderr output
	login := exec.CommandContext(t.Context(), binary, "login", "Work", "--no-browser")
	login.Dir, login.Env, login.Stderr = u.project, u.env, &stderr
	keyboard, err := login.StdinPipe()
	u.is(errors.Join(err, login.Start()), nil)
	_, back := u.issuer.Visit(u.link(&stderr))
	fmt.Fprint(keyboard, "what?\n")
	u.until("the mistake is explained", func() bool { return strings.Contains(stderr.String(), "not the address") })
	fmt.Fprint(keyboard, back+"\r\n")
	u.is(login.Wait(), nil)
	u.has(&stderr, `login "work"`)
	u.is(u.read("~/opened"), "")

	p := u.start("", "login", "work", "--no-browser")
	u.link(&p.stderr)
	u.signal(p, os.Interrupt)
	p.exits(130)
	u.has(&u.heddle(0, "login", "--status", "work").stdout, "signed in")
	u.heddle(2, "login", "../x")
	u.heddle(2, "login", "--json")
	u.heddle(2, "login", "--status", "--logout")
}

func TestProcessesShareARotatingToken(t *testing.T) {
	u := newSubscriber(t, steps(say("Hello")))
	u.issuer.Behave(logintest.Behaviour{Lifetime: 1})
	u.signIn()
	u.issuer.Behave(logintest.Behaviour{})
	var runs []*process
	for range 6 {
		runs = append(runs, u.start("", "run", "--model", "chatgpt/test", "hi"))
	}
	for _, p := range runs {
		p.exits(0)
	}
	u.is(u.issuer.Counts(), logintest.Counts{Clients: 1, Refreshes: 1, Live: 1})

	u.issuer.Behave(logintest.Behaviour{Lifetime: 1})
	u.signIn()
	u.issuer.Disconnect()
	dead := u.heddle(1, "run", "--model", "chatgpt/test", "hi")
	u.has(&dead.stderr, "expired or was revoked", "`heddle login`")
	u.keptSecret(append(runs, dead)...)
}
