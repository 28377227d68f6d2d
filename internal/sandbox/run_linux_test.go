package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-agent/heddle/internal/sandbox/jail"
)

// everyRunner runs a test in the jail, without it, and as systems with no namespaces do.
func everyRunner(t *testing.T, test func(f *fixture)) {
	t.Parallel()
	for _, name := range []string{"jail", "disabled", "groups"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			if f.Disabled = name != "jail"; name == "groups" {
				f.start = func(*policy, *rules) (runner, error) { return newGroupRunner(nil), nil }
			}
			test(f)
		})
	}
}

// sleeper is a command that sleeps under a name that marked can find.
func (f *fixture) sleeper(name string) (mark, command string) {
	mark = f.dir + "/" + name
	return mark, fmt.Sprintf(`bash -c "exec -a %s sleep 300"`, mark)
}

// begin starts a script, and returns a function that stops it.
func (f *fixture) begin(script string) (*syncBuffer, func() Exit) {
	s, out, done := f.jail(), &syncBuffer{}, make(chan Exit, 1)
	ctx, cancel := context.WithCancel(f.Context())
	go func() {
		exit, err := s.Run(ctx, Command{Argv: []string{"bash", "-c", script}, Output: out})
		if err != nil {
			f.Error(err)
		}
		done <- exit
	}()
	return out, func() Exit {
		cancel()
		return <-done
	}
}

func TestRunPassesEverythingThrough(t *testing.T) {
	everyRunner(t, func(f *fixture) {
		f.write("sub dir/input", "from stdin")
		stdin, err := os.Open(f.path("sub dir/input"))
		f.must(err)
		defer stdin.Close()
		var stdout, stderr strings.Builder
		exit, err := f.jail().Run(f.Context(), Command{
			Argv: []string{"sh", "-c", `cat; echo " $PWD $EXTRA $1"; echo oops >&2; exit 7`, "sh", "a\n$b"},
			Dir:  "sub dir", Env: []string{"EXTRA=x=y"}, Stdin: stdin, Output: &stdout, Stderr: &stderr,
		})
		f.must(err)
		f.equal(fmt.Sprint(exit.Code, stdout.String(), stderr.String()), "7from stdin "+f.path("sub dir")+" x=y a\n$b\noops\n")
		f.equal(f.run(`for i in 1 2; do echo o$i; echo e$i > /dev/stderr; done`), "o1\ne1\no2\ne2\n")
		_, exit = f.try("kill -KILL $$")
		f.equal(fmt.Sprint(exit.Code, exit.Signal, exit.Stopped), "137SIGKILLfalse")
	})
}

func TestRunRefusesBadCommands(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for want, c := range map[string]Command{
		"empty":           {},
		"NUL":             {Argv: []string{"echo", "a\x00b"}},
		"no-such-program": {Argv: []string{"no-such-program"}},
		"enter":           {Argv: []string{"true"}, Dir: "missing"},
		"in a file":       {Argv: []string{"echo", strings.Repeat("x", 1<<20)}},
	} {
		_, err := f.jail().Run(f.Context(), c)
		f.contains(fmt.Sprint(err), want)
	}
	f.run("true")
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, fs.ErrClosed }

func TestBrokenWriterDoesNotBlockTheCommand(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, err := f.jail().Run(f.Context(), Command{Argv: []string{"head", "-c", "1000000", "/dev/zero"}, Output: brokenWriter{}})
	if !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v, want the writer's error", err)
	}
}

func TestConcurrentCommandsKeepTheirOwnOutput(t *testing.T) {
	t.Parallel()
	f := newFixture(t).repo()
	f.jail()
	var all sync.WaitGroup
	for i := range 24 {
		all.Go(func() {
			out, exit := f.try(fmt.Sprintf("yes %d | head -n 20000; exit %[1]d", i))
			if exit.Code != i || out != strings.Repeat(strconv.Itoa(i)+"\n", 20000) {
				t.Errorf("command %d: %+v with %d bytes", i, exit, len(out))
			}
		})
	}
	all.Wait()
}

func TestS1ReturnsAtTheShellsExit(t *testing.T) {
	everyRunner(t, func(f *fixture) {
		mark, sleep := f.sleeper("background")
		f.equal(f.run(sleep+" & echo done"), "done\n")
		f.equal(f.run("setsid sleep 2 & echo done"), "done\n")
		f.equal(strconv.Itoa(len(f.run(sleep+" & head -c 300000 /dev/zero"))), "300000")
		f.await("both outlive their commands", func() bool { return marked(mark) == 2 })

		// Far more than a pipe holds, written after the command has returned.
		f.contains(f.run("(until [ -e go ]; do echo more; done; head -c 20000000 /dev/zero && touch finished) & echo done"), "done\n")
		f.write("go", "")
		f.await("the printer finishes", func() bool { return exists(f.path("finished")) })

		f.reopen()
		f.equal(strconv.Itoa(marked(mark)), "0")
	})
}

func TestS2NothingWaitsForAPerson(t *testing.T) {
	everyRunner(t, func(f *fixture) {
		f.repo().write("~/wait", "#!/bin/sh\nsleep 300\n")
		wait := f.path("~/wait")
		f.user("for k in core.editor core.pager core.askpass sequence.editor pager.log; do git config --global $k " + wait + "; done")
		for _, name := range []string{"EDITOR", "VISUAL", "PAGER", "GIT_EDITOR", "GIT_PAGER", "GIT_ASKPASS", "SSH_ASKPASS"} {
			f.Environ = append(f.Environ, name+"="+wait)
		}
		f.contains(f.fails("echo x > new; git add new; git commit"), "empty commit message")
		f.contains(f.run("git commit -qm second; git rebase -qi HEAD~1; git --paginate log"), "second")
		f.contains(f.fails(`printf 'url=https://example.invalid\n\n' | git credential fill`), "prompts disabled")
		f.fails("read -r line", "read -rs password < /dev/tty", "test -t 0 -o -t 1")
	})
}

func TestS3StopEndsTheWholeTree(t *testing.T) {
	everyRunner(t, func(f *fixture) {
		otherMark, other := f.sleeper("other")
		f.run(other + " &")
		_, stopOther := f.begin(other)

		mark, sleep := f.sleeper("tree")
		script := `(trap 'echo cleaned up; exit' TERM; touch trapped; while :; do :; done) & (trap '' TERM; ` + sleep + `) & `
		want := 2
		if f.start == nil { // only a process group is known without namespaces
			script += "setsid " + sleep + " & (env -i setsid " + sleep + " &); "
			want = 4
		}
		out, stop := f.begin(script + "echo so far; " + sleep)
		f.await("all have started", func() bool { return marked(mark) == want && marked(otherMark) == 2 && exists(f.path("trapped")) })
		if exit := stop(); !exit.Stopped || exit.Signal != "SIGTERM" {
			f.Errorf("got %+v, want a stop by SIGTERM", exit)
		}
		f.contains(out.String(), "so far", "cleaned up")
		f.equal(fmt.Sprint(marked(mark), marked(otherMark)), "0 2")
		if !f.Disabled {
			f.lacks(f.run("cat /proc/[0-9]*/stat"), ") Z ")
		}
		stopOther()
	})
}

func TestS3CloseEndsServersBehindWrappers(t *testing.T) {
	everyRunner(t, func(f *fixture) {
		mark, sleep := f.sleeper("server")
		_, wait := f.begin(`trap 'touch cleaned; exit' TERM; (` + sleep + `; :) & wait`)
		f.await("the server starts", func() bool { return marked(mark) == 1 })
		f.must(f.sandbox.Close())
		f.equal(fmt.Sprint(marked(mark), exists(f.path("cleaned")), wait().Stopped), "0 true true")
		if _, err := f.sandbox.Run(f.Context(), Command{Argv: []string{"true"}}); !errors.Is(err, errClosed) {
			f.Errorf("Run after Close: %v", err)
		}
	})
}

func TestEverythingDiesWithHeddle(t *testing.T) {
	t.Parallel()
	for _, disabled := range []string{"false", "true"} {
		f := newFixture(t)
		f.jail()
		mark, sleep := f.sleeper("orphan")
		self, err := os.Executable()
		f.must(err)
		heddle := exec.Command(self, "helper", "heddle", f.Root, f.Private, disabled, "trap '' TERM HUP; (setsid "+sleep+" &); "+sleep)
		heddle.Env = f.Environ
		f.must(heddle.Start())
		f.await("the command starts", func() bool { return marked(mark) == 2 })
		f.must(heddle.Process.Kill())
		f.contains(fmt.Sprint(heddle.Wait()), "killed")
		f.await("no process is left", func() bool { return marked(mark) == 0 })
	}
}

func TestDeadJailIsReplaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t).repo()
	f.run("echo kept > /tmp/file")
	first := f.sandbox.launch.runner.(*standingJail)
	f.must(first.cmd.Process.Kill())
	f.await("the jail is dead", func() bool { return !first.alive() })
	f.equal(f.run("cat /tmp/file"), "kept\n")
	f.fails("echo x >> .git/config")
}

func TestProcessesAreBounded(t *testing.T) {
	t.Parallel()
	for _, limiter := range []jail.Limiter{thisKernel().limiter, limiterFor(os.Getuid(), "5.15.0")} {
		f := newFixture(t).onKernel(func(k *kernel) { k.limiter, k.maxTasks = limiter, 60 })
		otherMark, other := f.sleeper("other")
		_, stopOther := f.begin(other)
		f.await("the other command starts", func() bool { return marked(otherMark) == 1 })
		out, exit := f.try(`sh -c 'for i in $(seq 500); do sleep 300 & done; wait'`)
		f.contains(fmt.Sprint(exit.Notices), "limit of")
		if exit.Code == 0 || marked(otherMark) != 1 {
			t.Errorf("limiter %v: %+v, and %d of the other command left\n%s", limiter, exit, marked(otherMark), out)
		}
		stopOther()
	}
}

func TestPidMaxIsWrittenOnlyWhereItIsTheJails(t *testing.T) {
	for release, own := range map[string]bool{
		"5.15.0-91-generic": false, "6.8.0": false, "6.13.9": false, "6.2": false, "": false, "odd": false,
		"6.14.0-rc1": true, "7.0.1": true,
	} {
		if got := limiterFor(0, release) == jail.ByPidMax; got != own {
			t.Errorf("%q: pid_max chosen = %v", release, got)
		}
	}
}
