package egress

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// world is a proxy whose every connection ends at one local server.
type world struct {
	*Proxy
	mu   sync.Mutex
	seen []string
}

func (w *world) note(event string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen = append(w.seen, event)
}

func (w *world) events() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.seen, ", ")
}

func newWorld(t *testing.T, server, resolvesTo string, upstream *url.URL) *world {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &world{}
	w.Proxy = Serve(listener, Network{
		Upstream: http.ProxyURL(upstream),
		Resolve: func(_ context.Context, _, name string) ([]netip.Addr, error) {
			w.note("resolve " + name)
			return []netip.Addr{netip.MustParseAddr(resolvesTo)}, nil
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			w.note("dial " + address)
			return new(net.Dialer).DialContext(ctx, network, server)
		},
	})
	t.Cleanup(w.Close)
	return w
}

func site(t *testing.T, start func(http.Handler) *httptest.Server) *httptest.Server {
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "served", r.Header.Get("Proxy-Authorization"))
	}))
	t.Cleanup(server.Close)
	return server
}

func (w *world) get(server *httptest.Server, password, address string) string {
	transport := server.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(w.URL(password)) }
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func TestNothingIsLookedUpWithoutConsent(t *testing.T) {
	server := site(t, httptest.NewServer)
	w := newWorld(t, server.Listener.Addr().String(), "192.0.2.1", nil)
	end := w.Admit(t.Context(), "one", []string{"a.test:80"}, nil)
	for _, c := range [][3]string{{"one", "http://b.test", "403"}, {"one", "http://a.test:81", "403"}, {"one", "https://a.test", "Forbidden"}, {"two", "http://a.test", "407"}} {
		if got := w.get(server, c[0], c[1]); !strings.Contains(got, c[2]) || w.events() != "" {
			t.Errorf("%v: got %q, after %q", c, got, w.events())
		}
	}
	if got := w.get(server, "one", "http://A.test./x"); got != "200 served" || w.events() != "resolve a.test, dial 192.0.2.1:80" {
		t.Errorf("got %q, after %q", got, w.events())
	}
	if got := end(); !slices.Equal(got, []string{"a.test:443", "a.test:81", "b.test:80"}) {
		t.Errorf("refused %q", got)
	}
}

func TestANameDoesNotLeadInside(t *testing.T) {
	server := site(t, httptest.NewServer)
	for _, inside := range []string{"127.0.0.9", "::1", "::ffff:10.0.0.1", "169.254.1.1", "fe80::1", "192.168.1.1", "fd00::1", "100.64.0.1", "0.0.0.0", "64:ff9b::a00:1"} {
		w := newWorld(t, server.Listener.Addr().String(), inside, nil)
		end := w.Admit(t.Context(), "one", []string{"a.test:80"}, nil)
		if got := w.get(server, "one", "http://a.test"); !strings.HasPrefix(got, "403") || w.events() != "resolve a.test" {
			t.Errorf("%s: got %q, after %q", inside, got, w.events())
		}
		w.Admit(t.Context(), "two", append(end(), "a.test:80"), nil)
		if got := w.get(server, "two", "http://a.test"); got != "200 served" {
			t.Errorf("%s, once granted: %q", inside, got)
		}
	}
}

func TestTheUsersOwnProxyIsUsed(t *testing.T) {
	for scheme, server := range map[string]*httptest.Server{"http": site(t, httptest.NewServer), "https": site(t, httptest.NewTLSServer)} {
		theirs := newWorld(t, server.Listener.Addr().String(), "192.0.2.1", nil)
		theirs.Admit(t.Context(), "theirs", nil, func(context.Context, string) bool { return true })
		upstream, _ := url.Parse(theirs.URL("theirs"))
		w := newWorld(t, upstream.Host, "", upstream)
		w.Admit(t.Context(), "one", []string{"example.com:80", "example.com:443"}, nil)
		if got := w.get(server, "one", scheme+"://example.com"); got != "200 served" || w.events() != "dial "+upstream.Host {
			t.Errorf("%s: got %q, after %q", scheme, got, w.events())
		}
	}
}

func TestAQuestionEndsWithItsCommand(t *testing.T) {
	server := site(t, httptest.NewServer)
	w, asked, got := newWorld(t, server.Listener.Addr().String(), "192.0.2.1", nil), make(chan struct{}), make(chan string)
	end := w.Admit(t.Context(), "one", nil, func(ctx context.Context, _ string) bool {
		close(asked)
		<-ctx.Done()
		return false
	})
	go func() { got <- w.get(server, "one", "http://a.test") }()
	<-asked
	if refused, answer := end(), <-got; !slices.Equal(refused, []string{"a.test:80"}) || !strings.HasPrefix(answer, "403") {
		t.Errorf("refused %q, with %q", refused, answer)
	}
}

func TestATargetIsItsOwnCanonicalForm(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "B", "é", ".", "test", ":", "80", "1", "[", "]", "::1", "/", "@", "http://", "%25", " ", "\n"})
	rapid.Check(t, func(t *rapid.T) {
		once, err := Target(strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), ""))
		if twice, again := Target(once); err == nil && (again != nil || twice != once || strings.ContainsAny(once, " \n/@B")) {
			t.Fatalf("%q became %q, %v", once, twice, again)
		}
	})
}
