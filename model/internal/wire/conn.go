package wire

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// bulkSize is how much of a request goes to the kernel at once. At the usual 32 KB,
// a long history wakes a server on the same machine dozens of times.
const bulkSize = 256 << 10

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bulkConn{conn}, nil
}

// bulkConn sends bodies in large writes. Under TLS its ReadFrom is never called.
type bulkConn struct{ net.Conn }

// An idle connection holds no buffer, since a daemon may have a thousand.
var bulkBuffers = sync.Pool{New: func() any { return new([bulkSize]byte) }} //nolint:gochecknoglobals // a pool is shared or useless

func (c bulkConn) ReadFrom(r io.Reader) (int64, error) {
	buf := bulkBuffers.Get().(*[bulkSize]byte)
	defer bulkBuffers.Put(buf)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, r, buf[:])
}
