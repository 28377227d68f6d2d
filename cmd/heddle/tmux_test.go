package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// pane is the binary in a real terminal: a tmux server of its own, with a shell that outlives it.
type pane struct {
	*user
	dir string
}

// terminal runs heddle with args at a size.
func (u *user) terminal(width, height int, args ...string) *pane {
	u.t.Helper()
	return u.pane(width, height, append([]string{binary}, args...)...)
}

func (u *user) pane(width, height int, argv ...string) *pane {
	u.t.Helper()
	tmux, err := exec.LookPath("tmux")
	if err != nil {
		u.t.Skip("the terminal's tests need tmux")
	}
	dir, err := os.MkdirTemp("", "tmux") // a socket's path must be short
	if err != nil {
		u.t.Fatal(err)
	}
	p := &pane{u, dir}
	u.t.Cleanup(func() {
		_ = p.command("kill-server").Run() // it may be gone already
		stop := exec.Command(binary, "daemon", "stop")
		stop.Env = u.env
		_, _ = stop.Run(), os.RemoveAll(dir)
	})
	const script = `cd "$0" && stty -g >before && "$1" pipe-pane "cat >$0/raw" && cd "$OLDPWD" && shift
sh -c 'echo $$ >"$0/pid"; exec "$@"' "$0" "$@"; status=$?; stty -g >"$0/after"; echo "exit status $status"; exec cat`
	p.tmux(append([]string{"start-server", ";", "set", "-g", "status", "off", ";", "set", "-s", "escape-time", "0", ";", "set", "-s", "set-clipboard", "on", ";",
		"new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "-c", u.project, "sh", "-c", script, dir, tmux}, argv...)...)
	return p
}

func (p *pane) command(args ...string) *exec.Cmd {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(p.dir, "socket")}, args...)...)
	cmd.Env, cmd.Dir = append([]string{"LANG=C.UTF-8"}, p.env...), p.project
	return cmd
}

func (p *pane) tmux(args ...string) string {
	p.t.Helper()
	out, err := p.command(args...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return string(out)
}

func (p *pane) screen() string { return p.tmux("capture-pane", "-p") }

func (p *pane) format(format string) string {
	return strings.TrimSpace(p.tmux("display-message", "-p", format))
}

// file is one that the pane's shell wrote. In "raw" is all that the terminal was sent.
func (p *pane) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(p.dir, name)) // it may not be there yet
	return string(text)
}

func (p *pane) press(keys ...string) { p.tmux(append([]string{"send-keys"}, keys...)...) }

func (p *pane) text(text string) { p.tmux("send-keys", "-l", "--", text) }

func (p *pane) enter(text string) { p.text(text + "\r") }

// await returns the first screen of which something holds.
func (p *pane) await(what string, holds func(screen string) bool) string {
	p.t.Helper()
	for deadline, tick := time.Now().Add(30*time.Second), time.Tick(20*time.Millisecond); ; <-tick {
		if screen := p.screen(); holds(screen) {
			return screen
		} else if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting for %s on:\n%s", what, screen)
		}
	}
}

func (p *pane) shows(texts ...string) string {
	p.t.Helper()
	return p.await(fmt.Sprintf("%q", texts), func(screen string) bool {
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	})
}

func (p *pane) drops(text string) string {
	p.t.Helper()
	return p.await(fmt.Sprintf("no %q", text), func(screen string) bool { return !strings.Contains(screen, text) })
}

func (p *pane) sent(sequence string) {
	p.t.Helper()
	p.await(fmt.Sprintf("the sequence %q", sequence), func(string) bool { return strings.Contains(p.file("raw"), sequence) })
}

// givenBack wants the terminal to be as it was found, once the program has been made to leave.
func (p *pane) givenBack(leave func(*pane), status int) {
	p.t.Helper()
	const modes = "#{alternate_on} #{mouse_any_flag} #{mouse_sgr_flag}"
	p.is(p.format(modes), "1 1 1")
	leave(p)
	p.shows(fmt.Sprint("exit status ", status))
	p.is(p.format(modes+" #{cursor_flag}"), "0 0 0 1")
	p.is(p.file("after"), p.file("before"))
	p.sent("\x1b[?2004l")
	p.sent("\x1b[?1004l")
}
