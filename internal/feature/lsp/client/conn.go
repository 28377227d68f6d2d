package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
)

// Bounds on one message, and on what waits for a server that does not read. They are in bytes.
const maxMessage, maxQueued = 128 << 20, 256 << 20

// Refusal is a server's error in answer to a request.
type Refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

const methodNotFound, serverCancelled, contentModified = -32601, -32802, -32801

type object = map[string]any

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *Refusal        `json:"error"`
}

// conn is JSON-RPC over a process's streams. Sending never blocks, so a server that hangs holds nobody past their deadline.
type conn struct {
	wake chan struct{}
	// broken is closed once fault is set.
	broken chan struct{}

	mu      sync.Mutex
	fault   error
	queue   []byte
	last    int
	waiting map[string]chan message
}

func newConn() *conn {
	return &conn{wake: make(chan struct{}, 1), broken: make(chan struct{}), waiting: map[string]chan message{}}
}

func (c *conn) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fault == nil {
		c.fault, c.queue = err, nil
		close(c.broken)
	}
}

func (c *conn) send(m object) {
	m["jsonrpc"] = "2.0"
	body, err := json.Marshal(m)
	c.mu.Lock()
	if len(c.queue) > maxQueued {
		err = errors.New("it has stopped reading")
	} else if err == nil && c.fault == nil {
		c.queue = append(fmt.Appendf(c.queue, "Content-Length: %d\r\n\r\n", len(body)), body...)
	}
	c.mu.Unlock()
	if err != nil {
		c.fail(err)
	}
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *conn) notify(method string, params object) {
	c.send(object{"method": method, "params": params})
}

var errBroken = errors.New("the connection is broken")

func (c *conn) call(ctx context.Context, method string, params object) (json.RawMessage, error) {
	answer := make(chan message, 1)
	c.mu.Lock()
	c.last++
	id := c.last
	c.waiting[strconv.Itoa(id)] = answer
	c.mu.Unlock()
	c.send(object{"id": id, "method": method, "params": params})
	select {
	case m := <-answer:
		if m.Error != nil {
			return nil, m.Error
		}
		return m.Result, nil
	case <-c.broken:
		return nil, errBroken
	case <-ctx.Done():
		c.claim(strconv.Itoa(id))
		c.notify("$/cancelRequest", object{"id": id})
		return nil, context.Cause(ctx)
	}
}

// claim returns where the answer to a request goes, once.
func (c *conn) claim(id string) chan message {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.waiting, id)
	return c.waiting[id]
}

func (c *conn) write(to io.Writer) {
	for {
		select {
		case <-c.broken:
			return
		case <-c.wake:
		}
		c.mu.Lock()
		queue := c.queue
		c.queue = nil
		c.mu.Unlock()
		if _, err := to.Write(queue); err != nil {
			c.fail(io.EOF)
		}
	}
}

// read gives handle the server's requests and notifications, in order, until the stream ends.
func (c *conn) read(from io.Reader, handle func(method string, params json.RawMessage) (any, *Refusal)) error {
	in := bufio.NewReaderSize(from, 32<<10)
	for {
		m, err := readMessage(in)
		if err != nil {
			return err
		} else if m.Method == "" {
			if answer := c.claim(string(m.ID)); answer != nil {
				answer <- m
			}
		} else if result, refusal := handle(m.Method, m.Params); m.ID != nil && refusal != nil {
			c.send(object{"id": m.ID, "error": refusal})
		} else if m.ID != nil {
			c.send(object{"id": m.ID, "result": result})
		}
	}
}

func readMessage(in *bufio.Reader) (m message, _ error) {
	length := -1
	for {
		line, err := in.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return m, io.EOF
		}
		// Other lines pass, since wrapper scripts print banners.
		name, value, _ := strings.Cut(strings.TrimSpace(string(line)), ":")
		if name == "" && length >= 0 {
			break
		} else if !strings.EqualFold(name, "Content-Length") {
			continue
		} else if length, err = strconv.Atoi(strings.TrimSpace(value)); err != nil || length < 0 || length > maxMessage {
			return m, fmt.Errorf("it announced a message of %.20q bytes, and the limit is %d MiB", value, maxMessage>>20)
		}
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(in, body); err != nil {
		return m, io.EOF
	} else if err := json.Unmarshal(body, &m); err != nil {
		return m, fmt.Errorf("it sent a message that is not JSON-RPC: %w", err)
	}
	return m, nil
}
