package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

func TestTerminalStopsAnAnswerAndKeepsIt(t *testing.T) {
	for provider, keys := range map[string]string{"anthropic": "\x1b\x1b", "openai": "\x03", "openai-chat": "\x1b", "gemini": "\x1b"} {
		t.Run(provider, func(t *testing.T) {
			first, cut := bash("true"), say("Step one. "+strings.Repeat("More. ", 50)+"Never seen.")
			first.Reasoning, cut.Reasoning, cut.Hang = "Look first.", "Hm.", make(chan struct{})
			u := newUser(t, modeltest.Sequence(first, cut, say("Very well.")))
			p := u.terminal(80, 24, "--model", provider+"/test", "--thinking", "low", "explain it")
			p.shows("Step one.", "esc to stop")
			p.text(keys)
			u.lacks(p.shows("Step one.", "■ stopped"), "Note")
			p.enter("no")
			p.answered("Very well.")
			u.has(string(u.lastRequest().Body), "Step one.", "You were stopped")
			u.lacks(string(u.lastRequest().Body), "Never seen", "Hm.")
		})
	}
}

func TestTerminalKeepsADraftApartFromAnAnswer(t *testing.T) {
	asks := make(chan struct{})
	reply := bash("touch made")
	reply.Hang = asks
	u := newUser(t, steps(reply, say("Left alone.")))
	p := u.terminal(80, 24, "--mode", "ask")
	p.shows(" ask · ")
	p.text("go\t")
	p.shows("› go", "Tab queues")
	p.text("\ra draft")
	p.shows("› a draft")
	close(asks)
	p.shows("your draft is kept")
	p.press("Escape")
	screen := p.shows("Allow once", "lets it run exactly this command")
	u.is(strings.Count(screen, "Run this command"), 1)
	u.is(strings.Index(screen, "│ touch made") < strings.Index(screen, `"Always"`), true)
	p.enter("rno because")
	u.lacks(p.answered("Left alone."), "refused", "Run this command", "Note")
	p.shows("touch made  denied", "│ no because", "› a draft\n")
}

func TestTerminalTellsOfOtherClientsAndLostJobs(t *testing.T) {
	u := newUser(t, steps(call("bash", `{"command":"sleep 600","mode":"background"}`), say("Serving.")))
	one := u.terminal(80, 24, "serve it")
	one.answered("Serving.")
	two := u.terminal(80, 24, "--continue")
	one.shows("2 clients")
	one.enter("!echo mine-$((2+3))")
	two.shows("! echo mine", "mine-5")
	u.is(strings.Count(one.shows("exit 0"), "mine-5"), 1)
	two.press("C-d")
	one.drops("2 clients")
	u.kill(u.daemonPID(), syscall.SIGKILL)
	one.shows("job j1 was lost")
	one.tmux("resize-window", "-y", "5")
	one.shows("Too small")
}
