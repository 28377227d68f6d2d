package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// streams are a command's standard input, output and error.
type streams struct {
	child [3]*os.File
	// ours are the files of child that finish must close.
	ours  []*os.File
	pumps []*pump
}

func connect(c Command) (*streams, error) {
	s := &streams{}
	var errs [3]error
	if s.child[0] = c.Stdin; c.Stdin == nil {
		// An empty pipe, as the host's /dev/null would be a file that root could chmod.
		var w *os.File
		s.child[0], w, errs[0] = os.Pipe()
		w.Close()
		s.ours = append(s.ours, s.child[0])
	}
	s.child[1], errs[1] = s.pipeTo(cmp.Or(c.Output, io.Discard))
	if s.child[2] = s.child[1]; c.Stderr != nil {
		s.child[2], errs[2] = s.pipeTo(c.Stderr)
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, cmp.Or(err, s.finish())
	}
	return s, nil
}

func (s *streams) pipeTo(to io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &pump{from: r, to: to, done: make(chan struct{})}
	s.ours, s.pumps = append(s.ours, w), append(s.pumps, p)
	go p.run()
	return w, nil
}

// finish delivers what has been written so far, whoever still holds the pipes.
func (s *streams) finish() (err error) {
	for _, f := range s.ours {
		f.Close()
	}
	for _, p := range s.pumps {
		_ = p.from.SetReadDeadline(time.Now()) // fails if the pump has already reached the end
		if <-p.done; p.err != nil {
			err = fmt.Errorf("write the command's output: %w", p.err)
		}
	}
	return err
}

// pump copies a pipe until its deadline passes, then once more what the pipe holds.
type pump struct {
	from *os.File
	to   io.Writer
	// err is the writer's first error. Reading goes on, or the command would block.
	err  error
	done chan struct{}
}

func (p *pump) Write(b []byte) (int, error) {
	if p.err == nil {
		_, p.err = p.to.Write(b)
	}
	return len(b), nil
}

func (p *pump) run() {
	defer p.from.Close()
	buf := make([]byte, 16<<10)
	from := struct{ io.Reader }{p.from} // without WriteTo, which would bring its own buffer
	_, err := io.CopyBuffer(p, from, buf)
	interrupted := errors.Is(err, os.ErrDeadlineExceeded) && p.from.SetReadDeadline(time.Time{}) == nil
	if interrupted {
		_, _ = io.CopyBuffer(p, io.LimitReader(from, unread(p.from)), buf)
	}
	close(p.done)
	if interrupted {
		// A background process must neither block nor get SIGPIPE.
		_, _ = io.Copy(io.Discard, from)
	}
}

// unread returns the number of bytes waiting in a pipe.
func unread(pipe *os.File) int64 {
	var n int
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), ioctlUnread) })
	}
	return int64(n)
}
