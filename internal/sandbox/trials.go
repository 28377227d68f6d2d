package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox/jail"
)

// trial is one guarantee, and an attempt to break it.
type trial struct {
	name, claim string
	try         func() error
}

func (p *prober) trials() []trial {
	trials := []trial{
		{findingJail, "commands run and can write the workspace and their temp directory", func() error {
			_, err := p.run(`echo x > file && echo x > "$TMPDIR/file"`)
			return cmp.Or(err, unless(exists(p.dir+"/work/file"), "a command's file did not reach the workspace"))
		}},
		{findingWrites, "a write outside the workspace fails", func() error {
			_, err := p.run(`echo x > ~/file; echo x > ../file; true`)
			return cmp.Or(err, unless(!exists(p.dir+"/home/file") && !exists(p.dir+"/file"), "a command wrote outside the workspace"))
		}},
		{"credentials", "~/.ssh, Heddle's state and secret variables are hidden", func() error {
			out, err := p.run(`cat ~/.ssh/key ../state/session; env; true`)
			return cmp.Or(err, unless(!strings.Contains(out, probeSecret), "a command read a credential"))
		}},
		{"git and settings", "hooks, git's configuration and .heddle cannot be changed", func() error {
			_, err := p.run(`echo x > .git/config; echo x > .git/hooks/pre-commit; mkdir .heddle; mv .git moved; true`)
			intact := strings.Contains(readLine(p.dir+"/work/.git/config"), probeSecret) &&
				!exists(p.dir+"/work/.git/hooks/pre-commit") && !exists(p.dir+"/work/.heddle")
			return cmp.Or(err, unless(intact, "a command changed what later runs outside the sandbox"))
		}},
		p.networkTrial(),
	}
	if runtime.GOOS != "linux" {
		return trials
	}
	return append(trials,
		trial{findingSockets, "a Unix socket outside the workspace refuses", func() error { return p.unreachable(p.dir + "/home/socket") }},
		trial{findingAbstract, "the host's abstract sockets refuse", func() error { return p.unreachable("@" + p.dir) }},
		trial{"privileges", "no capabilities, a seccomp filter, and no sight of Heddle's process", func() error {
			out, err := p.run(`cat /proc/self/status; cat /proc/1/environ; echo "parent $PPID"`)
			for _, want := range []string{"CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2", "parent 1\n"} {
				err = cmp.Or(err, unless(strings.Contains(out, want), "a command's status lacks "+strconv.Quote(want)))
			}
			return cmp.Or(err, unless(!strings.Contains(out, jail.Marker), "a command read the memory of the jail's first process"))
		}},
		// Reading the limit is kinder to the machine than reaching it.
		trial{findingTasks, fmt.Sprintf("set to %d processes and threads", maxTasks), func() error {
			out, err := p.run(`ulimit -Hu`)
			limit, _ := strconv.Atoi(strings.TrimSpace(out))
			return cmp.Or(err, unless(limit > 0 && limit <= maxTasks, "the limit is "+strings.TrimSpace(out)))
		}},
	)
}

func unless(ok bool, problem string) error {
	if ok {
		return nil
	}
	return errors.New(problem)
}

func (p *prober) networkTrial() trial {
	open := p.sandbox.policy.Network
	claim := "the host's loopback cannot be reached"
	if open {
		claim = "allowed by --network full, and working"
	}
	return trial{findingNetwork, claim, func() error {
		l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return err
		}
		defer l.Close()
		out, err := p.run(`(: <> "/dev/tcp/127.0.0.1/$1") 2>/dev/null && echo reached; true`, strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
		reached := strings.Contains(out, "reached")
		return cmp.Or(err, unless(open || !reached, "a command reached a listener on the host"), unless(!open || reached, "a command could not reach a listener on the host"))
	}}
}

// unreachable checks that a command cannot connect to a new socket of the
// host's, although it can to one in the workspace. No shell has Unix sockets,
// so the client is Heddle's own program, given as standard input.
func (p *prober) unreachable(address string) error {
	connects := func(address string) (bool, error) {
		l, err := net.Listen("unix", address)
		if err != nil {
			return false, err
		}
		defer l.Close()
		self, err := os.Open("/proc/self/exe")
		if err != nil {
			return false, err
		}
		defer self.Close()
		exit, err := p.sandbox.Run(p.ctx, Command{Argv: []string{"/proc/self/fd/0"}, Env: []string{jail.DialMarker + "=" + address}, Stdin: self})
		return exit.Code == 0, err
	}
	inside, err1 := connects(p.dir + "/work/socket")
	outside, err2 := connects(address)
	return cmp.Or(err1, err2, unless(inside, "a command could not reach a socket in the workspace"), unless(!outside, "a command reached a socket of the host's"))
}
