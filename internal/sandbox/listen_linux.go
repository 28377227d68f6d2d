package sandbox

import (
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/heddle-agent/heddle/internal/sandbox/jail"
)

// listen binds here a socket that the jail made. As the owner of the jail's
// namespace this process may take any port, and the jail needs no capability.
func (j *standingJail) listen(at netip.AddrPort) (*net.TCPListener, error) {
	fds, err := j.sockets()
	for _, fd := range fds {
		defer unix.Close(fd)
	}
	var address unix.Sockaddr = &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
	which := 1
	if at.Addr().Is4() {
		address, which = &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}, 0
	}
	if err != nil {
		return nil, err
	} else if which >= len(fds) {
		return nil, unix.EAFNOSUPPORT
	}
	fd, err := unix.FcntlInt(uintptr(fds[which]), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(fd), at.String())
	defer socket.Close()
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) // bind reports what comes of its failing
	if err := unix.Bind(fd, address); err != nil {
		return nil, err
	}
	if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
		return nil, err
	}
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

func (j *standingJail) sockets() ([]int, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[0])
	_ = unix.SetsockoptTimeval(pair[0], unix.SOL_SOCKET, unix.SO_RCVTIMEO, new(unix.NsecToTimeval(patience.Nanoseconds()))) // fails only for a bad value
	theirs := os.NewFile(uintptr(pair[1]), "reply")
	j.mu.Lock()
	err = j.send(&jail.Request{Op: jail.Sockets}, theirs)
	j.mu.Unlock()
	if theirs.Close(); err != nil {
		return nil, err
	}
	replies := &jail.Socket{FD: pair[0]}
	err = jail.Decode(replies, &jail.Reply{})
	return replies.Take(), err
}
