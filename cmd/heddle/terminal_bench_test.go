package main

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

// These measure the real binary on a terminal of 160x50. Run them with -benchtime 1x.

//nolint:gochecknoglobals // a flag
var rivals = flag.String("rivals", "", "time other programs' first frames too: each directory in `DIR` is a home, and its file \"command\" starts the program")

// contender is a program whose screen names the model mock-1 once it is ready.
type contender struct {
	name          string
	env, argv     []string
	echoed, ready []time.Duration
}

// rival copies a home, in whose files $HOME, $PROJECT and the provider's $URL are filled in.
// Its command is words: any NAME=value, and then the program with its arguments.
func (b bench) rival(name string) *contender {
	home, from := b.path("~/"+name), os.DirFS(filepath.Join(*rivals, name))
	fill := strings.NewReplacer("$HOME", home, "$PROJECT", b.project, "$URL", b.server.BaseURL(modeltest.Anthropic))
	b.must(fs.WalkDir(from, ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text, err := fs.ReadFile(from, path)
		b.write("~/"+name+"/"+path, fill.Replace(string(text)))
		return err
	}))
	words := strings.Fields(b.read("~/" + name + "/command"))
	program := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	if program < 0 {
		b.Fatalf("%s has no command", name)
	}
	return &contender{name: name, env: append([]string{"HOME=" + home, "PATH=/usr/bin:/bin"}, words[:program]...), argv: words[program:]}
}

// sweep ends what a rival has left running, which has its throwaway home in its environment.
func (b bench) sweep(home string) {
	b.until("a rival's processes have gone", func() bool {
		paths, _ := filepath.Glob("/proc/[0-9]*/environ")
		gone := true
		for _, path := range paths {
			env, _ := os.ReadFile(path) // it may have ended
			if pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path))); slices.Contains(strings.Split(string(env), "\x00"), home) {
				_, gone = syscall.Kill(pid, syscall.SIGKILL), false
			}
		}
		return gone
	})
}

// BenchmarkFirstFrame times a start, with no daemon running, until a key is echoed, and until the screen also names the model.
// Programs take turns, after one start each that is not counted.
func BenchmarkFirstFrame(tb *testing.B) {
	b := newBench(tb, parrot)
	b.must(exec.Command("git", "init", "-q", b.project).Run())
	all := []*contender{{name: "heddle", env: b.env, argv: []string{binary, "--model", "anthropic/mock-1"}}}
	if *rivals != "" {
		homes, err := os.ReadDir(*rivals)
		b.must(err)
		for _, home := range homes {
			all = append(all, b.rival(home.Name()))
		}
	}
	for range 1 + 15 {
		for _, c := range all {
			t := b.tty(c.env, c.argv...)
			t.await(" ", "") // by when the terminal's own echo is off
			t.write("Ж")
			t.await("Ж", "Ж")
			c.echoed = append(c.echoed, time.Since(t.began))
			t.await("mock-1", "")
			c.ready = append(c.ready, time.Since(t.began))
			if t.end(); c == all[0] {
				b.heddle(0, "daemon", "stop")
			} else {
				b.sweep(c.env[0])
			}
		}
	}
	for _, c := range all {
		b.report(c.echoed[1:], c.name+"-echo")
		b.report(c.ready[1:], c.name+"-ready")
	}
}

// firehose is a provider that sends so many bytes of Markdown at once, and then 2,000 deltas a second for as long as it is read.
func (b bench) firehose(head int) {
	const section = "## Part %d\n\nSome **words** about `code`, which go on for long enough to make a line of a paragraph.\n\n" +
		"- one item\n- and another\n\n```go\nfunc part%[1]d(n int) string {\n\treturn fmt.Sprint(\"part\", n) // why\n}\n```\n\n"
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		text, parts := "", 0
		send := func(size int) {
			for ; len(text) < size; parts++ {
				text += fmt.Sprintf(section, parts)
			}
			fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", text[:size])
			_ = http.NewResponseController(w).Flush()
			text = text[size:]
		}
		for range head / 1024 {
			send(1024)
		}
		for due := time.Now(); r.Context().Err() == nil; due = due.Add(time.Second / 2000) {
			time.Sleep(time.Until(due))
			send(4)
		}
	}))
	b.Cleanup(provider.Close)
	b.env = append(b.env, "OPENAI_BASE_URL="+provider.URL)
}

// BenchmarkEcho types 500 keys while an answer streams, and times each to its echo. The UI has first
// been scrolled to the session's start, so that it holds all of it. Its CPU time is shared among the frames that it drew.
func BenchmarkEcho(tb *testing.B) {
	for _, c := range []struct{ entries, answer int }{{0, 0}, {10_000, 0}, {10_000, 1 << 20}} {
		tb.Run(fmt.Sprintf("entries=%d/answer=%dKB", c.entries, c.answer>>10), func(tb *testing.B) {
			b := newBench(tb, steps(say("ЖЖЖ")))
			b.grow(b.sessionDir(), c.entries)
			b.firehose(c.answer)
			b.foreground()
			t := b.tty(b.env, binary, "--continue", "--model", "openai-chat/mock-1")
			t.await("mock-1", "")
			t.await("ЖЖЖ", "\x1b[1;5H")
			t.write("go on\r")
			t.await("Writing", "")
			time.Sleep(2 * time.Second) // for the head of the answer

			var times []time.Duration
			frames, used, began := t.forget(), cpuTime(t.process), time.Now()
			for i := range 500 {
				time.Sleep(10*time.Millisecond + rand.N(20*time.Millisecond))
				if t.forget(); i%50 == 0 {
					t.write("\x15") // Ctrl+U
				}
				key, pressed := string(rune('一'+i)), time.Now()
				t.write(key)
				t.await(key, "")
				times = append(times, time.Since(pressed))
			}
			frames, used = t.forget()-frames, cpuTime(t.process)-used
			b.report(times, "echo")
			b.ReportMetric(used.Seconds()*1e3/float64(frames), "cpu-ms/frame")
			b.ReportMetric(100*used.Seconds()/time.Since(began).Seconds(), "%cpu")
			t.await("item", "") // it was streaming to the end
		})
	}
}

// BenchmarkIdleTerminal watches the UI after a run, through a whole cycle of the runtime's collector.
func BenchmarkIdleTerminal(tb *testing.B) {
	const settling, window = 5 * time.Second, 2 * time.Minute
	b := newBench(tb, steps(bash("true"), say("Finished.")))
	b.foreground()
	t := b.tty(b.env, binary, "do it")
	t.await("Finished.", "")
	time.Sleep(settling)
	frames, used := t.forget(), cpuTime(t.process)
	time.Sleep(window)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((cpuTime(t.process)-used).Seconds()*1e3, "cpu-ms")
	b.ReportMetric(float64(t.forget()-frames), "frames")
	b.ReportMetric(b.field(t.process, "smaps_rollup", "Pss:")/1024, "MB")
}

// BenchmarkTree times /tree in a session of 10,000 entries.
func BenchmarkTree(tb *testing.B) {
	b := newBench(tb, steps(say("done")))
	b.grow(b.sessionDir(), 10_000)
	b.foreground()
	t := b.tty(b.env, binary, "--continue", "--model", "openai-chat/mock-1")
	t.await("mock-1", "")
	var times []time.Duration
	for range 5 {
		t.forget()
		began := time.Now()
		t.write("/tree\r")
		t.await("you are here", "")
		times = append(times, time.Since(began))
		t.forget()
		t.write("\x03")
		t.await("shall", "")
	}
	b.report(times, "tree")
}
