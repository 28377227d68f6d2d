package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

// answered waits for a run that says text to end.
func (p *pane) answered(text string) string {
	p.t.Helper()
	return p.await("a finished run that says "+text, func(screen string) bool {
		_, after, _ := strings.Cut(screen, text)
		return strings.Contains(after, "done · ") && !strings.Contains(screen, "esc to stop")
	})
}

// act chooses an action of a page, and confirms it.
func (p *pane) act(key string) {
	p.t.Helper()
	p.text(key)
	p.shows(armed)
	p.press("Enter")
}

func TestTerminalComposer(t *testing.T) {
	u := newUser(t, parrot)
	u.env = append(u.env, "EDITOR=sed -i s/rough/polished/")
	u.write("deep/notes.txt", "")
	u.draw("shot.png", 8, 8)
	p := u.terminal(80, 30)
	p.shows(ready)
	p.text("a rough line\nand @dnot")
	p.shows("❯ deep/notes.txt")
	p.press("Tab")
	p.shows("and @deep/notes.txt")
	p.press("C-g")
	p.shows("a polished line")
	p.tmux("set-buffer", "shot.png", ";", "paste-buffer", "-p")
	p.shows("[▣ shot.png]")
	p.press("Enter")
	p.answered("heard")
	u.has(u.lastRequest().Prompt(), "a polished line\nand @deep/notes.txt")
	u.is(u.lastRequest().Turns[0].Images, 1)

	// Lines that come at once are taken in order.
	p.text("/new\r/mode plan\rsecond\r")
	u.lacks(p.answered("second"), "polished")
	p.shows(" plan · ")

	again := u.terminal(80, 24)
	again.shows(ready)
	again.text("\x12polish")
	again.shows("a polished line")
}

func TestTerminalShowsLiveOutputAndSteers(t *testing.T) {
	u := newUser(t, steps(bash("echo early-$((1+1)); until [ -e go ]; do sleep 0.05; done"), modeltest.Reply{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "50"}}))
	p := u.terminal(80, 24, "start it")
	p.shows("│ early-2", "Running bash")
	p.enter("turn left")
	p.shows("steering: turn left")
	u.write("go", "")
	p.shows("HTTP 429", "Trying again in")
	u.has(u.lastRequest().Prompt(), "turn left")
	p.press("S-Up", "Up", "Down", "Enter")
	p.shows("│ early-2")
	p.press("C-d")
	p.shows("the work goes on", "heddle --session ", "exit status 0")
	u.has(&u.heddle(0, "daemon", "status").stdout, "1 busy")
}

func TestTerminalCommands(t *testing.T) {
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		switch {
		case strings.Contains(r.Prompt(), "write it"):
			return call("fs_write", `{"path":"a.txt","content":"new line\n"}`)
		case strings.Contains(r.Prompt(), "serve it"):
			return call("bash", `{"command":"sleep 600","mode":"background"}`)
		}
		return say("Very well.")
	})
	p := u.terminal(80, 24, "write it")
	p.answered("Very well.")
	page := func(line string, texts ...string) {
		t.Helper()
		p.enter(line)
		p.shows(append(texts, "esc close")...)
		p.press("Escape")
		p.drops("esc close")
	}
	page("/diff", "+ new line")
	page("/context", "system prompt")
	page("/cost", "cached")
	p.enter("/export out.md")
	u.until("the export", func() bool { return strings.Contains(u.read("out.md"), "Very well.") })

	p.enter("/tree")
	p.shows("you are here")
	p.enter("write")
	p.shows("- new line", "esc close", " · c ")
	p.text("run on") // as if the composer were there
	p.shows("› run on")
	u.is(u.read("a.txt"), "new line\n")
	p.text("\x15/rewind\r")
	p.shows("rewind both")
	p.act("r")
	p.shows("› write it")
	u.is(u.read("a.txt"), "")
	p.press("C-c")

	p.enter("/model")
	p.shows("Type to search")
	p.enter("haiku")
	p.shows(ready + "claude-haiku")
	p.enter("serve it")
	p.answered("Very well.")
	p.shows("1 job")
	page("/jobs", "sleep 600", "running")
	p.enter("/fork")
	p.drops("1 job")
	page("/sessions", "jobs")
}

func TestTerminalOfAMember(t *testing.T) {
	u, id := newSharer(t)
	bob := u.guest()
	bob.out("access", "join", u.out("access", "invite", id, "--yes"), "--name", "bob", "--server", "work")
	watching, own := bob.terminal(80, 24, "--server", "work"), u.terminal(80, 24, "--continue")
	u.lacks(watching.shows("Heard: hello", "observing", "with "), "What shall we do?")
	own.shows("with bob")
	u.out("access", "set", "bob", id, "operator")
	watching.shows("What shall we do?")
	watching.enter("from afar")
	own.shows("Heard: from afar", "\n  bob\n")
}

func TestTerminalSwitchesStrands(t *testing.T) {
	u, id := newSharer(t)
	u.out("sessions", "strands", "create", id, "review")
	p := u.terminal(80, 24, "--continue")
	p.shows("Heard: hello")
	p.press("C-t")
	p.shows("Strands", "review")
	p.enter("rev")
	p.shows("strand review")
	p.enter("aside")
	p.answered("Heard: aside")
	p.enter("/strands main")
	u.lacks(p.drops("strand review"), "aside")
}

func TestTerminalSuspends(t *testing.T) {
	p := newUser(t, parrot).pane(80, 24, "bash", "--norc")
	p.enter(binary)
	p.shows(ready)
	p.text("kept")
	p.shows("› kept")
	p.press("C-z")
	p.shows("Stopped")
	p.is(p.format("#{alternate_on} #{mouse_any_flag}"), "0 0")
	p.enter("fg")
	p.shows("› kept", ready)
}

func TestTerminalSurvivesAnySize(t *testing.T) {
	p := newUser(t, steps(call("fs_write", `{"path":"a.txt","content":"a\n"}`))).terminal(80, 24, "--mode", "ask", "write it")
	for _, screen := range []struct{ keys, shows string }{{"", armed}, {"\x13", "Type to search"}, {"\x03?", "─ Help"}, {"\x03draft /\n\n\n", "draft is kept"}} {
		p.text(screen.keys)
		p.shows(screen.shows)
		for _, size := range [][2]string{{"20", "6"}, {"2", "2"}, {"21", "8"}, {"79", "23"}} {
			before := len(p.file("raw"))
			p.tmux("resize-window", "-x", size[0], "-y", size[1])
			p.await("a frame", func(string) bool { return len(p.file("raw")) > before })
		}
		p.shows(screen.shows, " ask · ")
	}
}
