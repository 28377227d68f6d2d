package sandbox

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"

	"github.com/heddle-agent/heddle/internal/proxy"
	"github.com/heddle-agent/heddle/internal/sandbox/egress"
)

// loopback is the private network that a session's jails share. The first jail makes it.
type loopback struct {
	// mu is held while a jail starts.
	mu sync.Mutex
	// namespaces are what later jails join.
	namespaces []*os.File
	proxy      atomic.Pointer[egress.Proxy]
	outside    egress.Network
	relays     relays
}

func hostNetwork(env environ) egress.Network {
	upstream := sync.OnceValue(func() func(*http.Request) (*url.URL, error) {
		return proxy.From(func(name string) string { return env[name] })
	})
	return egress.Network{
		Upstream: func(r *http.Request) (*url.URL, error) { return upstream()(r) },
		Resolve:  net.DefaultResolver.LookupNetIP, Dial: new(net.Dialer).DialContext,
	}
}

func (l *loopback) serve(listener net.Listener) { l.proxy.Store(egress.Serve(listener, l.outside)) }

func (l *loopback) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.proxy.Swap(nil); p != nil {
		p.Close()
	}
	for _, f := range l.namespaces {
		f.Close()
	}
	l.namespaces = nil
}

// egress returns the proxy, or nil if commands need none.
func (p *policy) egress() *egress.Proxy {
	if !p.isolated() {
		return nil
	}
	return p.loopback.proxy.Load()
}

// proxyVariables sends programs to a proxy, and leaves them their own loopback.
func proxyVariables(address string) (vars []string) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		vars = append(vars, name+"="+address)
	}
	const local = "localhost,127.0.0.1,::1,0.0.0.0,.localhost"
	return append(vars, "NO_PROXY="+local, "no_proxy="+local)
}
