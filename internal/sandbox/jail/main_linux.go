package jail

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"syscall"
)

func init() {
	if _, ok := syscall.Getenv(Marker); ok {
		serve()
		syscall.Exit(0)
	}
	if _, ok := syscall.Getenv(JoinMarker); ok {
		syscall.Exit(join())
	}
	if address, ok := syscall.Getenv(DialMarker); ok {
		fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
		if err != nil || syscall.Connect(fd, &syscall.SockaddrUnix{Name: address}) != nil {
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// serve takes orders until the parent is done or dead.
func serve() {
	var setup Setup
	control := Socket{FD: Control}
	if Decode(&control, &setup) != nil {
		const complaint = Marker + " is set, but only Heddle's sandbox may set it; unset it\n"
		_, _ = syscall.Write(2, []byte(complaint))
		syscall.Exit(2)
	}
	s := newSupervisor(&setup)
	err := s.prepare()
	var rights []byte
	if len(s.shared) > 0 {
		rights = syscall.UnixRights(s.shared...)
	}
	_ = syscall.Sendmsg(Control, Encode(replyFor(err)), rights, nil, 0) // as for send
	for _, fd := range s.shared {
		syscall.Close(fd)
	}
	if err != nil {
		return
	}
	go s.reap()

	var covered masks
	for {
		var r Request
		if Decode(&control, &r) != nil {
			s.endAll(0)
			return
		}
		switch fds := control.Take(); r.Op {
		case Run:
			s.run(&r, fds, covered.apply(r.Masks))
		case Stop:
			s.stop(r.ID)
		case Look:
			s.look(fds[0])
		case Sockets:
			lendSockets(fds[0])
		case Mask:
			send(fds[0], replyFor(covered.apply(r.Masks)))
			syscall.Close(fds[0])
		case Quit:
			s.endAll(grace)
			return
		}
	}
}

func (s *supervisor) prepare() error {
	// Descriptors that Heddle inherited must not reach commands.
	const markCloseOnExec = 1 << 2
	syscall.CloseOnExec(Control)
	_, err := call(sysCloseRange, Control, uintptr(^uint32(0)), markCloseOnExec)
	if !s.setup.Confine {
		const becomeSubreaper = 36
		go s.forker(nil)
		return during("adopt orphans", prctl(becomeSubreaper, 1))
	}
	if err != nil {
		return during("close inherited files", err)
	}
	if err := inOrder(shield, func() error { return buildRoot(s.setup) }); err != nil {
		return err
	}
	if s.setup.Loopback {
		if s.shared, err = shareLoopback(); err != nil {
			return during("bring up loopback", err)
		}
	}
	reserveThreads(6)
	confined := make(chan error)
	go s.forker(confined)
	if err := <-confined; err != nil {
		return err
	}
	return during("limit processes", limitTasks(uint64(s.setup.MaxTasks)))
}

func lendSockets(replyTo int) {
	defer syscall.Close(replyTo)
	var fds []int
	for _, family := range []int{syscall.AF_INET, syscall.AF_INET6} {
		fd, err := syscall.Socket(family, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		if err != nil {
			break
		}
		defer syscall.Close(fd)
		fds = append(fds, fd)
	}
	_ = syscall.Sendmsg(replyTo, Encode(&Reply{}), syscall.UnixRights(fds...), nil, syscall.MSG_NOSIGNAL) // as for send
}

// reserveThreads makes the runtime start its threads now. It would crash if it
// wanted one while commands have used up the jail's allowance.
func reserveThreads(n int) {
	var all sync.WaitGroup
	all.Add(n)
	for range n {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			all.Done()
			all.Wait()
		}()
	}
	all.Wait()
}

// Socket reads from either end of Control and collects the descriptors that come along.
type Socket struct {
	FD  int
	fds []int
}

func (s *Socket) Read(p []byte) (int, error) {
	oob := make([]byte, syscall.CmsgSpace(4*4))
	n, oobn, _, _, err := syscall.Recvmsg(s.FD, p, oob, syscall.MSG_CMSG_CLOEXEC)
	if errors.Is(err, syscall.EINTR) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if n == 0 {
		return 0, io.EOF
	}
	if messages, _ := syscall.ParseSocketControlMessage(oob[:oobn]); len(messages) > 0 {
		s.fds, err = syscall.ParseUnixRights(&messages[0])
	}
	return n, err
}

// Take returns the descriptors that came last.
func (s *Socket) Take() (fds []int) {
	fds, s.fds = s.fds, nil
	return fds
}

// send fails only if the parent has stopped listening, which Control will show.
func send(fd int, reply *Reply) { _, _ = syscall.Write(fd, Encode(reply)) }
