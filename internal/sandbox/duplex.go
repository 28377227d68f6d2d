package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// duplex is a program's three pipes, which its caller uses directly.
type duplex struct {
	child    [3]*os.File
	in       *os.File
	out, err *outlet
}

func newDuplex() (*duplex, error) {
	d := &duplex{out: &outlet{}, err: &outlet{}}
	var errs [3]error
	d.child[0], d.in, errs[0] = os.Pipe()
	d.out.pipe, d.child[1], errs[1] = os.Pipe()
	d.err.pipe, d.child[2], errs[2] = os.Pipe()
	if err := errors.Join(errs[:]...); err != nil {
		d.finish()
		return nil, fmt.Errorf("sandbox: make a pipe: %w", err)
	}
	return d, nil
}

// handOver closes the ends that the program now has.
func (d *duplex) handOver() {
	for _, f := range d.child {
		f.Close()
	}
}

// finish follows the program's exit. An outlet that nobody reads is closed when it is collected.
func (d *duplex) finish() {
	d.handOver()
	d.in.Close()
	_ = d.out.pipe.SetReadDeadline(time.Now()) // fails if the reader is done with it
	_ = d.err.pipe.SetReadDeadline(time.Now())
}

// outlet reads a pipe until its deadline passes, and then what the pipe holds, whoever still has its other end.
type outlet struct {
	pipe *os.File
	rest io.Reader
	done bool
}

func (o *outlet) Read(p []byte) (n int, err error) {
	if o.done {
		return 0, io.EOF
	}
	if o.rest == nil {
		if n, err = o.pipe.Read(p); errors.Is(err, os.ErrDeadlineExceeded) && o.pipe.SetReadDeadline(time.Time{}) == nil {
			o.rest = io.LimitReader(o.pipe, unread(o.pipe))
		}
	}
	if o.rest != nil {
		n, err = o.rest.Read(p)
	}
	if o.done = err == io.EOF; o.done {
		// A process that a hook left must neither block nor get SIGPIPE.
		go func() {
			defer o.pipe.Close()
			_, _ = io.Copy(io.Discard, o.pipe)
		}()
	}
	return n, err
}

func (o *outlet) Close() error {
	o.pipe.Close()
	return nil
}
