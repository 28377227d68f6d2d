// Package client is how front ends reach a daemon, and keep hold of it.
package client

import (
	"context"
	"crypto/rand"
	"errors"
	"reflect"
	"time"

	"github.com/heddle-agent/heddle/internal/launch"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/rpc"
)

// Patience is how long a request waits for a daemon that has gone.
const Patience = 30 * time.Second

// ErrClosed is the error of a client that was closed.
var ErrClosed = errors.New("the client is closed")

// Client is a [protocol.Conn] that outlives its connection. It dials again when
// that is lost, but never starts a daemon to do so.
type Client struct {
	dial     func(context.Context) (*rpc.Conn, error)
	patience time.Duration
	life     context.Context
	end      context.CancelFunc
	// conn holds the latest connection, except while someone is using or replacing it.
	conn chan *rpc.Conn
}

func newClient(first *rpc.Conn, dial func(context.Context) (*rpc.Conn, error)) *Client {
	c := &Client{dial: dial, patience: Patience, conn: make(chan *rpc.Conn, 1)}
	c.life, c.end = context.WithCancel(context.Background())
	c.conn <- first
	return c
}

// Local connects to the user's daemon, as its owner. Unless o.Start is set, it may return [launch.ErrNotRunning].
func Local(ctx context.Context, o launch.Options) (*Client, error) {
	conn, err := launch.Connect(ctx, o)
	if err != nil {
		return nil, err
	}
	o.Start = false
	return newClient(conn, func(ctx context.Context) (*rpc.Conn, error) {
		conn, err := launch.Connect(ctx, o)
		if errors.Is(err, launch.ErrNotRunning) {
			err = protocol.CodeUnavailable.Errorf("%v", err)
		}
		return conn, err
	}), nil
}

// RemoteOptions say how to reach a wss:// daemon: its CAFile, and the user's Env.
type RemoteOptions = rpc.DialOptions

// Remote connects to a daemon's URL, with a member's token or an invitation.
func Remote(ctx context.Context, url, token string, o RemoteOptions) (*Client, error) {
	dial := func(ctx context.Context) (*rpc.Conn, error) {
		conn, err := rpc.Dial(ctx, url, token, o)
		if err != nil {
			return nil, err
		}
		status, err := protocol.DaemonStatus.Call(ctx, conn, protocol.None{})
		if err == nil {
			err = launch.Compatible(status)
		}
		if err != nil {
			conn.Close()
			return nil, err
		}
		return conn, nil
	}
	conn, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	return newClient(conn, dial), nil
}

// Close ends the client's requests and its connection.
func (c *Client) Close() error {
	c.end()
	conn := <-c.conn
	c.conn <- conn
	return conn.Close()
}

// Do implements [protocol.Conn]. A request that meets [protocol.CodeUnavailable] is sent again
// for up to [Patience], with a key if it is a mutation, so that it acts once. Two are not:
// a stream that has begun, and daemon/stop, which would stop the next daemon too.
func (c *Client) Do(ctx context.Context, method string, params any, item func(any) error) (any, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	params = keyed(params)
	again := method != string(protocol.DaemonStop)
	var watched func(any) error
	if item != nil {
		watched = func(payload any) error {
			again = false
			return item(payload)
		}
	}
	var wait backoff
	for {
		result, err := c.try(ctx, method, params, watched)
		if err != nil && c.life.Err() != nil {
			return nil, ErrClosed
		} else if !again || protocol.CodeOf(err) != protocol.CodeUnavailable || wait.spent(c.patience) {
			return result, err
		}
		wait.sleep(ctx)
	}
}

func (c *Client) try(ctx context.Context, method string, params any, item func(any) error) (any, error) {
	conn, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}
	return conn.Do(ctx, method, params, item)
}

// connected returns the connection, or a new one if that is lost.
func (c *Client) connected(ctx context.Context) (*rpc.Conn, error) {
	var conn *rpc.Conn
	select {
	case conn = <-c.conn:
		defer func() { c.conn <- conn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := errors.Join(ctx.Err(), c.life.Err()); err != nil {
		return nil, err
	}
	select {
	case <-conn.Done():
		fresh, err := c.dial(ctx)
		if err != nil {
			return nil, err
		}
		conn = fresh
	default:
	}
	return conn, nil
}

// NewKey returns a key that no other request has.
func NewKey() string { return rand.Text() }

// keyed gives a key to parameters that embed a [protocol.Mutation] with none.
func keyed(params any) any {
	if params == nil {
		return nil
	}
	copied := reflect.New(reflect.TypeOf(params))
	mutation, ok := reflect.TypeAssert[interface{ DefaultKey(string) }](copied)
	if !ok {
		return params
	}
	copied.Elem().Set(reflect.ValueOf(params))
	mutation.DefaultKey(NewKey())
	return copied.Elem().Interface()
}
