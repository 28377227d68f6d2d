package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// Config says whom a [Server] serves.
type Config struct {
	// Accept authenticates an upgrade. Its error goes to the client.
	Accept func(*http.Request) (Peer, error)
	// Stall replaces [StallTime].
	Stall time.Duration
}

// Peer is a client that has been accepted.
type Peer struct {
	// Conn performs its requests.
	Conn protocol.Conn
	// Life is the context of those. Its end closes the connection at once, with its cause.
	Life context.Context
	// Credential names the connections that share Limits.
	Credential string
	Limits     Limits
}

// Server is an [http.Handler] that serves WebSocket connections.
type Server struct {
	config Config
	// stopping ends with Shutdown.
	stopping context.Context
	stop     context.CancelCauseFunc
	served   sync.WaitGroup

	mu          sync.Mutex
	connections int
	shares      map[string]*share
}

// Handler returns a server.
func Handler(config Config) *Server {
	s := &Server{config: config, shares: map[string]*share{}}
	s.stopping, s.stop = context.WithCancelCause(context.Background())
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	peer, err := s.config.Accept(r)
	if err != nil {
		refuse(w, err)
		return
	}
	share, err := s.enter(peer)
	if err != nil {
		refuse(w, err)
		return
	}
	defer s.leave(peer, share)

	response := &impatient{ResponseWriter: w, stall: cmp.Or(s.config.Stall, StallTime)}
	// With no options, this refuses a browser's upgrade from another origin.
	ws, err := websocket.Accept(response, r, nil)
	if err != nil {
		return // it has answered
	}
	ws.SetReadLimit(-1) // the meter's job
	l := &link{peer: peer, share: share, ws: ws, raw: response.conn, cancels: map[string]context.CancelCauseFunc{}}
	l.serve(s.stopping)
}

func (s *Server) enter(peer Peer) (*share, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := cmp.Or(s.shares[peer.Credential], &share{limit: peer.Limits.Bytes})
	switch {
	case s.stopping.Err() != nil:
		return nil, context.Cause(s.stopping)
	case s.connections >= MaxConnections:
		return nil, protocol.CodeLimit.Errorf("the daemon has its limit of %d connections; try again when some have closed", MaxConnections)
	case held.connections >= peer.Limits.Connections:
		return nil, protocol.CodeLimit.Errorf("you have your limit of %d connections to the daemon; close one", peer.Limits.Connections)
	}
	s.shares[peer.Credential] = held
	held.connections++
	s.connections++
	s.served.Add(1)
	return held, nil
}

func (s *Server) leave(peer Peer, held *share) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held.connections--; held.connections == 0 {
		delete(s.shares, peer.Credential)
	}
	s.connections--
	s.served.Done()
}

// Shutdown refuses new work, cancels the requests in flight, and closes each connection
// once its responses are sent. It waits for that until ctx ends.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.stop(protocol.CodeUnavailable.Errorf("the daemon is stopping"))
	s.mu.Unlock()
	done := make(chan struct{})
	go func() {
		s.served.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	switch protocol.CodeOf(err) {
	case protocol.CodeUnauthorized:
		status = http.StatusUnauthorized
		w.Header().Set("WWW-Authenticate", "Bearer")
	case protocol.CodeLimit:
		status = http.StatusTooManyRequests
	case protocol.CodeUnavailable:
		status = http.StatusServiceUnavailable
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(plain(err)) // a client that has gone needs no reason
}
