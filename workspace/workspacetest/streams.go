package workspacetest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

func streamTests() map[string]func(*Project) {
	return map[string]func(*Project){
		"StreamsCarryEverything":       streamsCarryEverything,
		"HostsNeedTheCommandsOwnRight": hostsNeedTheCommandsOwnRight,
		"AskingStopsTheClock":          askingStopsTheClock,
	}
}

// job is a command that has printed something, and waits for a line of input.
type job struct {
	input *io.PipeWriter
	ended chan workspace.Output
}

func (p *Project) start(command workspace.Command, streams workspace.Streams) job {
	p.NeedJail()
	input, w := io.Pipe()
	j, started := job{w, make(chan workspace.Output, 1)}, make(chan struct{})
	begin := sync.OnceFunc(func() { close(started) })
	command.Key, streams.Input, streams.Progress = p.key(), input, func(string) { begin() }
	go func() {
		defer begin()
		defer input.Close()
		out, err := p.Run(p.Context(), command, streams)
		if err != nil {
			p.Error(err)
		}
		j.ended <- out
	}()
	<-started
	return j
}

func (j job) finish() workspace.Output {
	j.input.Close()
	return <-j.ended
}

func streamsCarryEverything(p *Project) {
	var all strings.Builder
	text := strings.Repeat("a\x00line\n", 50_000)
	out := p.runWith(workspace.Command{Script: "cat"}, workspace.Streams{Input: strings.NewReader(text), Output: &all})
	if all.String() != text || out.Saved == "" {
		p.Errorf("got %d bytes of %d", all.Len(), len(text))
	}
	endless, w := io.Pipe()
	defer w.Close()
	p.equal([]string{p.runWith(workspace.Command{Script: "echo done"}, workspace.Streams{Input: endless}).Text}, "done\n")
}

// server listens on the host's loopback. fetch is a command that gets its page through the proxy.
func (p *Project) server() (host record.Right, fetch string) {
	if _, err := exec.LookPath("curl"); err != nil {
		p.Skip(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served;") }))
	p.Cleanup(server.Close)
	return toReach(server.Listener.Addr().String()), "curl -sS --noproxy '' " + server.URL
}

func hostsNeedTheCommandsOwnRight(p *Project) {
	host, fetch := p.server()
	granted := workspace.Command{Script: fetch + "; " + fetch + " --proxytunnel; echo $http_proxy > /tmp/url; read -r", Rights: []record.Right{host}}
	job := p.start(granted, workspace.Streams{})
	out := p.run(fetch)
	if p.equal(p.describe(out.Wanted...), "host "+host.Target); !strings.Contains(out.Text, "Refused by the sandbox") || strings.Count(strings.Join(out.Notices, ""), host.Target) != 1 {
		p.Errorf("%+v", out)
	}
	p.equal([]string{job.finish().Text}, "served;served;")
	if out := p.run("http_proxy=$(cat /tmp/url) " + fetch); strings.Contains(out.Text, "served;") {
		p.Errorf("the password outlasted its command: %+v", out)
	}

	for _, allow := range []bool{true, false} {
		var asked atomic.Int32
		out := p.runWith(workspace.Command{Script: "for i in 1 2 3 4; do " + fetch + " -p & done; wait"}, workspace.Streams{
			Reach: func(_ context.Context, right record.Right) bool {
				asked.Add(1)
				return allow && right == host
			},
		})
		if asked.Load() != 1 || (out.Text == strings.Repeat("served;", 4)) != allow || (len(out.Wanted) == 0) != allow {
			p.Errorf("asked %d times, and answered %v: %+v", asked.Load(), allow, out)
		}
	}
}

func askingStopsTheClock(p *Project) {
	_, fetch := p.server()
	const limit = time.Second
	out := p.runWith(workspace.Command{Script: fetch + "; sleep 999", Timeout: limit}, workspace.Streams{
		Reach: func(ctx context.Context, _ record.Right) bool {
			slow, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			<-slow.Done()
			return true
		},
	})
	if !out.TimedOut || !strings.HasPrefix(out.Text, "served;") {
		p.Errorf("%+v", out)
	}
}
