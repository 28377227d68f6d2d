package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/heddle-agent/heddle/model"
)

const (
	errorBodyLimit = 64 << 10
	// drainGrace is how long a finished stream has to end, if its connection is to be kept.
	drainGrace = time.Second
)

// exchange is one request and its response, under an idle timeout.
type exchange struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	detach func() bool // from the caller's context
	idle   time.Duration
	timer  *time.Timer

	body         io.ReadCloser
	granted      []string // credentials made for this request
	mayBeCharged bool     // the request went out, and no refusal came back
	finished     bool     // the reply is whole
	atEOF        bool
}

func startExchange(caller context.Context, idle time.Duration) *exchange {
	x := &exchange{idle: idle}
	// The exchange outlives its caller by as long as it takes to drain.
	x.ctx, x.cancel = context.WithCancelCause(context.WithoutCancel(caller))
	x.detach = context.AfterFunc(caller, func() { x.cancel(nil) })
	x.timer = time.AfterFunc(idle, func() { x.cancel(fmt.Errorf("the server sent nothing for %s", idle)) })
	return x
}

// post sends the pieces as one body, and returns once the stream is open.
func (x *exchange) post(e *endpoint, carry Carrier, pieces [][]byte) error {
	req, err := http.NewRequestWithContext(x.ctx, http.MethodPost, e.url, nil)
	if err != nil {
		return x.unreachable(e.base.Host, err)
	}
	req.Header = e.header.Clone()
	setBody(req, pieces)
	send := func(req *http.Request) (_ *http.Response, err error) {
		if x.granted, err = e.authorize(req); err != nil {
			return nil, err
		}
		if req.Body, err = req.GetBody(); err != nil { // a carrier's copies share one reader, which a signer uses up
			return nil, err
		}
		return e.HTTPClient.Do(req)
	}
	if carry == nil {
		carry = func(req *http.Request, send Send) (*http.Response, error) { return send(req) }
	}
	res, err := carry(req, send) //nolint:bodyclose // close does
	if unsent, ok := errors.AsType[*model.Error](err); ok {
		return unsent
	} else if err != nil {
		return x.unreachable(e.base.Host, err)
	}
	x.body, x.granted = res.Body, append(x.granted, sentSecrets(res)...)
	if res.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(res.Body, errorBodyLimit))
	if err != nil && len(body) == 0 {
		body = []byte(http.StatusText(res.StatusCode))
	}
	return &refusal{status: res.StatusCode, header: res.Header, body: string(body)}
}

func setBody(req *http.Request, pieces [][]byte) {
	req.GetBody = func() (io.ReadCloser, error) {
		unread := net.Buffers(slices.Clone(pieces))
		return io.NopCloser(&unread), nil
	}
	req.Body, _ = req.GetBody()
	req.ContentLength = 0
	for _, p := range pieces {
		req.ContentLength += int64(len(p))
	}
}

// unreachable describes a request that got no response.
func (x *exchange) unreachable(host string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the URL may hold a credential
	}
	kind := model.Transient
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		kind = model.Rejected
	}
	op, ok := errors.AsType[*net.OpError](err)
	x.mayBeCharged = kind == model.Transient && (!ok || op.Op != "dial")
	return &model.Error{Kind: kind, Message: fmt.Sprintf("no answer from %s: %v", host, x.cause(err))}
}

// cause prefers the reason for a cancellation to the error that it provoked.
func (x *exchange) cause(err error) error {
	if cause := context.Cause(x.ctx); cause != nil {
		return cause
	}
	return err
}

// Read reads the response. Only time spent waiting for the server counts as idle.
func (x *exchange) Read(p []byte) (int, error) {
	x.timer.Reset(x.idle)
	n, err := x.body.Read(p)
	x.timer.Stop()
	if x.atEOF = errors.Is(err, io.EOF); err != nil && !x.atEOF {
		err = fmt.Errorf("the reply broke off: %w", x.cause(err))
	}
	return n, err
}

// close never waits. An HTTP/1 connection can be used again only once its
// response has been read to the end, so that goes on in the background.
func (x *exchange) close() {
	x.detach()
	release := func() {
		x.timer.Stop()
		x.cancel(nil)
		if x.body != nil {
			x.body.Close()
		}
	}
	if !x.finished || x.atEOF {
		release()
		return
	}
	x.timer.Reset(drainGrace)
	go func() {
		defer release()
		_, _ = io.Copy(io.Discard, x.body) // a failure costs only the connection
	}()
}
