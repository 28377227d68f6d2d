package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// link is the server's end of one connection. Each request has a goroutine, which
// writes its own items and response: there is no queue, so a slow client blocks only those.
type link struct {
	peer  Peer
	share *share
	ws    *websocket.Conn
	raw   net.Conn

	writing sync.Mutex
	running sync.WaitGroup

	mu       sync.Mutex
	inFlight int
	// cancels is by the text of an id.
	cancels map[string]context.CancelCauseFunc
}

// serve returns once the connection is closed and its requests have returned.
func (l *link) serve(stopping context.Context) {
	ctx, cancel := context.WithCancelCause(l.peer.Life)
	finish := func(cause error) {
		l.mu.Lock() // so that no request starts during the wait
		cancel(cause)
		l.mu.Unlock()
		l.running.Wait()
	}
	defer context.AfterFunc(l.peer.Life, func() { l.close(context.Cause(l.peer.Life)) })()
	defer context.AfterFunc(stopping, func() {
		finish(context.Cause(stopping))
		l.close(context.Cause(stopping))
	})()

	var err error
	for err == nil {
		err = l.receive(ctx)
	}
	l.close(err)
	finish(err)
}

func (l *link) close(cause error) {
	defer time.AfterFunc(closeTime, func() { l.raw.Close() }).Stop()
	l.ws.Close(closeFor(cause))
}

// receive reads and acts on one message. Its error ends the connection.
func (l *link) receive(ctx context.Context) error {
	kind, from, err := l.ws.Reader(context.Background())
	if err != nil {
		return err
	}
	metered := &meter{from: from, share: l.share, limit: l.peer.Limits.Frame}
	defer func() { l.share.give(metered.taken) }()
	frame, err := io.ReadAll(metered)
	if err != nil {
		return err
	}
	req, err := parse(kind, frame)
	if err != nil {
		return l.write(failure(req.ID, err), nil)
	}
	if req.Method == methodCancel && req.ID == nil {
		l.cancel(req.Params)
	} else if err := l.start(ctx, req, metered.taken); err == nil {
		metered.taken = 0 // the request holds them now
	} else if req.ID != nil {
		return l.write(failure(req.ID, err), nil)
	}
	return nil
}

func (l *link) cancel(params json.RawMessage) {
	var target struct{ ID json.RawMessage }
	_ = json.Unmarshal(params, &target) // a notification gets no answer, even if it is wrong
	l.mu.Lock()
	defer l.mu.Unlock()
	if cancel, ok := l.cancels[string(target.ID)]; ok {
		cancel(CodeCancelled.Errorf("the request was cancelled"))
	}
}

// start runs a request, which holds size bytes of the share until it is answered.
func (l *link) start(ctx context.Context, req request, size int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := string(req.ID)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case l.cancels[id] != nil:
		return CodeBadRequest.Errorf("a request with the id %s is in flight already", id)
	case req.Params != nil && req.Params[0] != '{':
		return protocol.CodeInvalid.Errorf("params must be an object")
	case l.inFlight >= l.peer.Limits.Requests:
		return protocol.CodeLimit.Errorf("this connection has its limit of %d requests in flight; wait for some, or open another", l.inFlight)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	if l.inFlight++; req.ID != nil {
		l.cancels[id] = cancel
	}
	release := func() {
		cancel(nil)
		l.share.give(size)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.inFlight--
		delete(l.cancels, id)
	}
	l.running.Go(func() { l.answer(ctx, req, release) })
	return nil
}

func (l *link) answer(ctx context.Context, req request, release func()) {
	frame, err := l.perform(ctx, req)
	if req.ID == nil {
		release()
		return
	}
	if err == nil {
		err = l.share.take(len(frame))
	}
	if err == nil {
		defer l.share.give(len(frame))
	} else if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		frame = failure(req.ID, context.Cause(ctx))
	} else {
		frame = failure(req.ID, err)
	}
	_ = l.write(frame, release) // the reader learns of a broken connection too
}

// perform returns the response to a request that succeeds.
func (l *link) perform(ctx context.Context, req request) (frame []byte, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			slog.Error("a request panicked", "method", req.Method, "panic", fault, "stack", string(debug.Stack()))
			err = errors.New("the daemon met an internal fault; its log has the details")
		}
	}()
	var params any
	if req.Params != nil {
		params = req.Params
	}
	result, err := l.peer.Conn.Do(ctx, req.Method, params, func(item any) error { return l.item(ctx, req.ID, item) })
	if err != nil {
		return nil, err
	} else if result == nil {
		result = protocol.None{}
	}
	return message{ID: req.ID, Result: result}.encode()
}

func (l *link) item(ctx context.Context, id json.RawMessage, item any) error {
	if id == nil {
		return CodeBadRequest.Errorf("a stream needs an id")
	} else if err := ctx.Err(); err != nil {
		return err
	}
	frame, err := message{Method: methodItem, Params: streamParams{id, item}}.encode()
	if err != nil {
		return err
	} else if err := l.share.take(len(frame)); err != nil {
		return err
	}
	defer l.share.give(len(frame))
	return l.write(frame, nil)
}

// write sends a frame when its turn comes, and calls release just before. Any sooner, a client
// that never reads could pile up responses; any later, one could find its id still taken.
func (l *link) write(frame []byte, release func()) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if release != nil {
		release()
	}
	if l.peer.Life.Err() != nil {
		return context.Cause(l.peer.Life)
	}
	return l.ws.Write(context.Background(), websocket.MessageText, frame)
}
