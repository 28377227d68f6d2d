package main

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
)

// tty is a program on a bare terminal, with nothing like tmux between it and the clock.
type tty struct {
	bench
	process *process
	master  *os.File
	began   time.Time

	mu sync.Mutex
	// shown is what has come since the last [tty.forget], and frames counts all the synchronised updates.
	shown  []byte
	frames int
	wrote  chan struct{}
}

func (b bench) tty(env []string, argv ...string) *tty {
	t := &tty{bench: b, process: &process{Cmd: exec.Command(argv[0], argv[1:]...)}, wrote: make(chan struct{}, 1)}
	t.process.Dir, t.process.Env = b.project, append([]string{"TERM=xterm-256color", "COLORTERM=truecolor", "LANG=C.UTF-8"}, env...)
	var err error
	t.began = time.Now()
	t.master, err = pty.StartWithSize(t.process.Cmd, &pty.Winsize{Cols: 160, Rows: 50})
	b.must(err)
	b.Cleanup(t.end)
	go t.read()
	return t
}

// read answers queries at once, as a terminal would, so that no program waits for a timeout.
func (t *tty) read() {
	queries := regexp.MustCompile(`\x1b(\[(0?c|6n|\?u|\?2026\$p)|\]1[01];\?)`)
	answers := map[string]string{
		"[c": "[?62;22c", "[0c": "[?62;22c", "[6n": "[1;1R", "[?u": "[?0u", "[?2026$p": "[?2026;2$y",
		"]10;?": "]10;rgb:ffff/ffff/ffff\a", "]11;?": "]11;rgb:0000/0000/0000\a",
	}
	for buffer := make([]byte, 1<<16); ; {
		n, err := t.master.Read(buffer)
		if err != nil {
			return
		}
		t.mu.Lock()
		t.shown, t.frames = append(t.shown, buffer[:n]...), t.frames+bytes.Count(buffer[:n], []byte(ansi.SetModeSynchronizedOutput))
		t.mu.Unlock()
		for _, query := range queries.FindAll(buffer[:n], -1) {
			t.write("\x1b" + answers[string(query[1:])])
		}
		select {
		case t.wrote <- struct{}{}:
		default:
		}
	}
}

func (t *tty) write(keys string) { _, _ = t.master.WriteString(keys) } // a failure shows as no echo

// forget drops what has been shown, and returns the count of frames.
func (t *tty) forget() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shown = t.shown[:0]
	return t.frames
}

func (t *tty) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return ansi.Strip(string(t.shown))
}

// await returns once the text has been shown. Meanwhile it presses keys, if there are any,
// ever less often, so as not to fill the input of a program that is slow to read it.
func (t *tty) await(text, keys string) {
	t.Helper()
	began := time.Now()
	for limit, tick := time.After(time.Minute), time.After(2*time.Millisecond); !strings.Contains(t.text(), text); {
		select {
		case <-t.wrote:
		case <-tick:
			t.write(keys)
			tick = time.After(max(2*time.Millisecond, time.Since(began)/10))
		case <-limit:
			t.Fatalf("gave up waiting for %q from %s, in: %.2000s", text, t.process.Path, strings.Join(strings.Fields(t.text()), " "))
		}
	}
}

func (t *tty) end() {
	if t.process.ProcessState == nil {
		_ = syscall.Kill(-t.process.Process.Pid, syscall.SIGKILL) // it leads a group of its own
		_, _ = t.process.Wait(), t.master.Close()
	}
}
