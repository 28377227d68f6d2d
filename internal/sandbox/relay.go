package sandbox

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"

	"github.com/heddle-agent/heddle/internal/sandbox/egress"
)

// listenerInside is a runner whose loopback is not the host's.
type listenerInside interface {
	listen(netip.AddrPort) (*net.TCPListener, error)
}

// relays are the ports of the private loopback that lead to the host's. Each
// lasts while some command has the right to it.
type relays struct {
	mu   sync.Mutex
	open map[netip.AddrPort]*relay
}

type relay struct {
	*egress.Relay
	holders int
}

// relay opens those of a command's hosts that are on the host's loopback, until
// the function it returns is called. That says what went wrong.
func (s *Sandbox) relay(r runner, hosts []string) (end func() (notices []string)) {
	var ends []func() string
	if jail, private := r.(listenerInside); private && s.policy.isolated() {
		for _, host := range hosts {
			to := egress.Loopback(host)
			for i, at := range to {
				held, err := s.loopback.relays.hold(jail, s.loopback.outside, at, to)
				// A name's IPv6 address is a spare, since not every system has one.
				if err == nil || i == 0 || errors.Is(err, syscall.EADDRINUSE) {
					ends = append(ends, func() string { return relayNotice(host, err == nil && held(), err) })
				}
			}
		}
	}
	return func() (notices []string) {
		for _, end := range ends {
			if notice := end(); notice != "" && (len(notices) == 0 || notices[len(notices)-1] != notice) {
				notices = append(notices, notice)
			}
		}
		return notices
	}
}

func relayNotice(host string, missed bool, err error) string {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return "A process in the sandbox listens at " + host + ", so connections went to it. To reach the user's server there, stop that process first."
	case err != nil:
		return fmt.Sprintf("The sandbox could not open %s (%v). The right to the whole network would reach it.", host, err)
	case missed:
		return "Nothing listens at " + host + " on the user's machine."
	}
	return ""
}

// hold keeps a port open until release, which reports whether a connection found no server meanwhile.
func (rs *relays) hold(jail listenerInside, outside egress.Network, at netip.AddrPort, to []netip.AddrPort) (release func() (missed bool), err error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.open[at]
	if r == nil {
		listener, err := jail.listen(at)
		if err != nil {
			return nil, err
		}
		if r = (&relay{Relay: outside.Relay(listener, to)}); rs.open == nil {
			rs.open = map[netip.AddrPort]*relay{}
		}
		rs.open[at] = r
	}
	r.holders++
	before := r.Missed()
	return func() bool {
		rs.mu.Lock()
		defer rs.mu.Unlock()
		if r.holders--; r.holders == 0 {
			delete(rs.open, at)
			r.Close()
		}
		return r.Missed() > before
	}, nil
}
