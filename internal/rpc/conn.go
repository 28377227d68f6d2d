package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// Conn is the client's end of one connection. Once that is lost, each request fails with the cause.
type Conn struct {
	ws *websocket.Conn
	// life ends when nothing more will be read.
	life   context.Context
	end    context.CancelCauseFunc
	out    chan []byte
	lastID atomic.Int64

	mu    sync.Mutex
	calls map[int64]*call
	// changed wakes a reader that waits for room.
	changed sync.Cond
	closed  bool
}

// call is a request in flight. The connection's lock guards its fields.
type call struct {
	news    chan struct{}
	items   []json.RawMessage
	backlog int
	// outcome follows the items.
	outcome *outcome
}

type outcome struct {
	result json.RawMessage
	err    error
	// answered says that the server has ended the request, so that there is nothing to cancel.
	answered bool
}

func newConn(ws *websocket.Conn) *Conn {
	ws.SetReadLimit(MaxFrame)
	c := &Conn{ws: ws, out: make(chan []byte), calls: map[int64]*call{}}
	c.changed.L = &c.mu
	c.life, c.end = context.WithCancelCause(context.Background())
	go c.read()
	go c.write()
	return c
}

// Done is closed once the connection is.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Close ends the connection, which cancels its requests.
func (c *Conn) Close() error {
	c.change(func() { c.closed = true })
	_ = c.ws.CloseNow() // it fails only if it is closed already
	<-c.Done()
	return nil
}

// Do implements [protocol.Conn].
func (c *Conn) Do(ctx context.Context, method string, params any, item func(any) error) (any, error) {
	number := c.lastID.Add(1)
	id := json.RawMessage(strconv.AppendInt(nil, number, 10))
	frame, err := message{ID: id, Method: method, Params: params}.encode()
	if err != nil {
		return nil, err
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	pending := &call{news: make(chan struct{}, 1)}
	c.change(func() { c.calls[number] = pending })
	defer c.change(func() { delete(c.calls, number) })
	select {
	case c.out <- frame:
	case <-c.Done():
		return nil, context.Cause(c.life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	end := c.await(ctx, pending, item)
	if !end.answered {
		go c.cancel(id)
	}
	if end.err != nil {
		return nil, end.err
	}
	return end.result, nil
}

func (c *Conn) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	c.changed.Signal()
}

// await hands on a call's items, and returns how it ended.
func (c *Conn) await(ctx context.Context, pending *call, item func(any) error) outcome {
	for ctx.Err() == nil {
		var next json.RawMessage
		var end *outcome
		c.change(func() {
			if end = pending.outcome; len(pending.items) > 0 {
				next, pending.items[0], pending.items = pending.items[0], nil, pending.items[1:]
				pending.backlog -= len(next)
			}
		})
		switch {
		case next != nil && item == nil:
			return outcome{err: errors.New("the daemon sent a stream in answer to a plain request")}
		case next != nil:
			if err := item(next); err != nil {
				return outcome{err: err}
			}
		case end != nil:
			return *end
		default:
			select {
			case <-pending.news:
			case <-ctx.Done():
			}
		}
	}
	return outcome{err: ctx.Err()}
}

func (c *Conn) cancel(id json.RawMessage) {
	frame, _ := message{Method: methodCancel, Params: streamParams{ID: id}}.encode() // a number always encodes
	select {
	case c.out <- frame:
	case <-c.Done():
	}
}

// write has a goroutine to itself, so that a caller can give up without cutting a frame in two.
func (c *Conn) write() {
	for {
		select {
		case frame := <-c.out:
			// The reader reports a failure, after whatever the server said before it.
			_ = c.ws.Write(context.Background(), websocket.MessageText, frame)
		case <-c.Done():
			return
		}
	}
}

// incoming is a response, or an item.
type incoming struct {
	ID     int64           `json:"id"`
	Result json.RawMessage `json:"result"`
	Error  *protocol.Error `json:"error"`
	Method string          `json:"method"`
	Params struct {
		ID   int64           `json:"id"`
		Item json.RawMessage `json:"item"`
	} `json:"params"`
}

func (c *Conn) read() {
	var err error
	for err == nil {
		err = c.receive()
	}
	_ = c.ws.CloseNow() // it fails only if it is closed already
	c.change(func() {
		c.end(err)
		for _, pending := range c.calls {
			pending.settle(outcome{err: err, answered: true})
		}
	})
}

func (c *Conn) receive() error {
	_, frame, err := c.ws.Read(context.Background())
	if err != nil {
		return causeOf(err)
	}
	var in incoming
	if err := json.Unmarshal(frame, &in); err != nil {
		return fmt.Errorf("the daemon sent a message that cannot be read: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if in.Method == methodItem {
		c.enqueue(in.Params.ID, in.Params.Item)
	} else if pending := c.calls[in.ID]; pending != nil && in.Error != nil {
		pending.settle(outcome{err: in.Error, answered: true})
	} else if pending != nil {
		pending.settle(outcome{result: in.Result, answered: true})
	}
	return nil
}

// enqueue keeps an item for its stream. One that is too far behind fails, rather than delay other
// requests. While there are none, it only stops the reading, and so sets the server's pace.
func (c *Conn) enqueue(id int64, item json.RawMessage) {
	for pending := c.calls[id]; pending != nil && pending.outcome == nil; pending = c.calls[id] {
		switch {
		case pending.backlog < MaxBacklog:
			pending.items, pending.backlog = append(pending.items, item), pending.backlog+len(item)
			pending.wake()
			return
		case len(c.calls) > 1 || c.closed:
			pending.settle(outcome{err: protocol.CodeUnavailable.Errorf("this client fell more than %d MB behind the daemon", MaxBacklog>>20)})
		default:
			c.changed.Wait()
		}
	}
}

func (p *call) settle(end outcome) {
	if p.outcome == nil {
		p.outcome = &end
		p.wake()
	}
}

func (p *call) wake() {
	select {
	case p.news <- struct{}{}:
	default:
	}
}
