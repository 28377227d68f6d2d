package rpc

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// The limits of every connection.
const (
	// MaxFrame is the most bytes in a message. It has room for 32 MB of images, in base64.
	MaxFrame = 64 << 20
	// MaxID is the most bytes in a request's id, which each of its items repeats.
	MaxID = 256
	// MaxConnections is the most connections to one [Server].
	MaxConnections = 4096
	// HandshakeTime is how long the upgrade to WebSocket may take.
	HandshakeTime = 10 * time.Second
	// StallTime is how long a client may take no bytes before it is dropped.
	StallTime = 10 * time.Second
	// MaxBacklog is the most bytes that a [Conn] keeps for a stream whose reader is behind.
	MaxBacklog = 16 << 20

	maxErrorText = 64 << 10
	// closeTime is how long a client has to take a close frame.
	closeTime = time.Second
)

// Limits bound what one credential can make a server hold.
type Limits struct {
	// Frame is the most bytes in a message from the client.
	Frame int
	// Requests is the most in flight on one connection, streams included.
	Requests int
	// Connections is the most that are open at once.
	Connections int
	// Bytes is the most, over all those connections, in requests that are in flight and replies that wait to be sent.
	Bytes int64
}

// share is what one credential holds.
type share struct {
	// connections is guarded by the server's lock.
	connections int
	limit       int64
	bytes       atomic.Int64
}

func (s *share) take(n int) error {
	if s.bytes.Add(int64(n)) > s.limit {
		s.give(n)
		return protocol.CodeUnavailable.Errorf("your requests and unread replies are over their limit of %d KB; try again with fewer at once", s.limit>>10)
	}
	return nil
}

func (s *share) give(n int) { s.bytes.Add(-int64(n)) }

// meter takes bytes from a share as they arrive, since a message need never end.
type meter struct {
	from  io.Reader
	share *share
	limit int
	taken int
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	if m.taken+n > m.limit {
		return 0, protocol.CodeLimit.Errorf("a message is over this connection's limit of %d KB", m.limit>>10)
	} else if err := m.share.take(n); err != nil {
		return 0, err
	}
	m.taken += n
	return n, err
}

// impatient is a response whose hijacked connection closes when the client stops taking bytes.
// A deadline for the whole message would also drop a client that is only far away.
type impatient struct {
	http.ResponseWriter
	stall time.Duration
	conn  net.Conn
}

func (i *impatient) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(i.ResponseWriter).Hijack()
	if err == nil {
		i.conn = conn
		buffers.Writer.Reset(stallWriter{conn, i.stall})
	}
	return conn, buffers, err
}

type stallWriter struct {
	conn  net.Conn
	stall time.Duration
}

func (w stallWriter) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, 32<<10) {
		_ = w.conn.SetWriteDeadline(time.Now().Add(w.stall)) // if this fails, so does the write
		n, err := w.conn.Write(chunk)
		if written += n; err != nil {
			w.conn.Close()
			return written, err
		}
	}
	// A deadline is a timer, and an idle connection has none.
	return written, w.conn.SetWriteDeadline(time.Time{})
}
