package permissions_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// dialer stands in for the proxy. Its commands are lists of hosts, which all ask at once.
type dialer struct {
	workspace.Workspace
	reach  func(context.Context, record.Right) bool
	finish func(workspace.Output) workspace.Output
}

func host(name string) record.Right {
	return record.Right{Kind: record.RightHost, Target: name + ".test:443"}
}

func (d *dialer) Run(ctx context.Context, command workspace.Command, streams workspace.Streams) (workspace.Output, error) {
	d.reach, d.finish = streams.Reach, streams.Finish
	var reached atomic.Int64
	var connections sync.WaitGroup
	for name := range strings.FieldsSeq(command.Script) {
		connections.Go(func() {
			if streams.Reach(ctx, host(name)) {
				reached.Add(1)
			}
		})
	}
	connections.Wait()
	return workspace.Output{Text: fmt.Sprintf("reached %d.", reached.Load())}, nil
}

func newDialing(t *testing.T) (*agent, *dialer) {
	a := newAgent(t, record.ModeWork)
	d := &dialer{Workspace: a.Workspace}
	a.inner = d
	a.restart()
	return a, d
}

func TestAHostIsAskedAboutOncePerCommand(t *testing.T) {
	a, _ := newDialing(t)
	a.play(bash("a a a a"), allow).says("reached 4.")
	a.play(bash("a a a a"), refuse).says("reached 0.", "not allowed to connect to a.test:443", "not today")
	a.play(bash("a a"), remember)
	a.play(bash("a a b"), refuse).says("reached 2.")
	a.set(record.ModePlan, record.AskDeny)
	a.play(bash("a b")).says("reached 0.")
}

func TestManyHostsWriteFewEntries(t *testing.T) {
	a, _ := newDialing(t)
	var hosts strings.Builder
	for i := range 500 {
		fmt.Fprintf(&hosts, "h%d ", i)
	}
	a.absent.Store(true)
	for policy, want := range map[record.OnAsk]string{record.AskDeny: "reached 0.", record.AskAllow: "reached 500."} {
		a.set(record.ModeWork, policy)
		if p := a.play(bash(hosts.String())).says(want); len(p.questions) != 11 {
			t.Errorf("%s: %d questions", policy, len(p.questions))
		}
	}
}

func TestAJobReachesOnlyWhatIsRememberedNow(t *testing.T) {
	a, d := newDialing(t)
	a.play(bash(" "))
	job := d.reach
	if job(t.Context(), host("a")) {
		t.Error("it reached a host with no consent")
	}
	a.play(bash("a"), remember)
	if !job(t.Context(), host("a")) || job(t.Context(), host("b")) {
		t.Error("it should reach the remembered host, and no other")
	}
	if a.forgetAll(); job(t.Context(), host("a")) {
		t.Error("it reached a forgotten host")
	}
}

func TestARealConnectionWaitsForItsAnswer(t *testing.T) {
	if _, err := exec.LookPath("/usr/bin/curl"); err != nil {
		t.Skip(err)
	}
	a := newJailed(t, record.ModeWork)
	var requests atomic.Int64
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "package ", requests.Add(1))
	}))
	defer registry.Close()
	fetch := bash("curl -fsS --noproxy '' " + registry.URL)
	a.play(fetch, refuse).says("not allowed to connect to "+registry.Listener.Addr().String(), "not today")
	a.play(fetch, remember).says("package 1")
	a.play(fetch).says("package 2")
}

func TestEachDenialIsStatedOnceWithOneRemedy(t *testing.T) {
	if _, err := exec.LookPath("/usr/bin/curl"); err != nil {
		t.Skip(err)
	}
	a := newJailed(t, record.ModeWork)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") }))
	defer server.Close()
	address := server.Listener.Addr().String()

	fetch := "curl -s --noproxy '' " + server.URL
	if text := a.play(bash(fetch), refuse).results[0]; strings.Count(text, address) != 1 || strings.Contains(text, "permissions") {
		t.Errorf("a refused host: %s", text)
	}
	if text := a.play(bash("touch ~/out/x")).says(`"permissions"`).results[0]; strings.Contains(text, "mounts") {
		t.Errorf("a refused write: %s", text)
	}
	a.play(bash("curl -s " + server.URL)).says(`"permissions": {"hosts":["` + address + `"]}`)
	a.play(bashWith("curl -s "+server.URL, args{"hosts": []string{address}}), allow).says("served")
}

func TestAJobsRefusedHostSaysHowToAsk(t *testing.T) {
	a, d := newDialing(t)
	a.play(bash(" "))
	refused := []record.Right{host("a")}
	end := d.finish(workspace.Output{Wanted: refused, Refused: refused, Notices: []string{workspace.HostsNotice(refused)}})
	contains(t, strings.Join(end.Notices, "\n"), "connect to a.test:443", `"permissions": {"hosts":["a.test:443"]}`)
}
