package telemetry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/net/http/httpguts"

	"github.com/heddle-agent/heddle/internal/proxy"
)

const (
	linger        = 2 * time.Second
	exportTimeout = 10 * time.Second
	// queueLimit is in bytes. Past it spans are dropped, and the run is never held up.
	queueLimit = 4 << 20
)

// exporter sends ended spans in batches. The SDK's own exporter links gRPC, which
// costs memory at every start, and its batcher wakes even when there is nothing to send.
type exporter struct {
	url    string
	header http.Header
	client *http.Client
	log    *slog.Logger

	stopped context.Context
	stop    context.CancelFunc
	sending sync.Mutex

	mu      sync.Mutex
	waiting batch
	timer   *time.Timer // set while a batch is waiting
}

type batch struct {
	resource      attributes
	spans         []json.RawMessage
	size, dropped int
}

func newExporter(c Config, log *slog.Logger) (*exporter, error) {
	u, err := url.Parse(strings.TrimSpace(c.Endpoint))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The URL is not quoted, as it may hold a password.
		return nil, errors.New("the telemetry endpoint is not a URL like http://127.0.0.1:4318")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1/traces") + "/v1/traces"
	e := &exporter{url: u.String(), header: http.Header{"Content-Type": {"application/json"}}, log: log}
	for name, value := range c.Headers {
		if value = strings.TrimSpace(value); !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the telemetry header %q holds a character that HTTP forbids; look for a line break", name)
		}
		e.header.Set(name, value)
	}
	e.client = &http.Client{
		Transport: &http.Transport{Proxy: proxy.From(c.Getenv), IdleConnTimeout: time.Minute}, Timeout: exportTimeout,
		// A redirect would take the headers, and perhaps content, to a place that nobody chose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	e.stopped, e.stop = context.WithCancel(context.Background())
	return e, nil
}

func (*exporter) OnStart(context.Context, sdk.ReadWriteSpan) {}

func (e *exporter) OnEnd(s sdk.ReadOnlySpan) {
	span, err := encodeSpan(s)
	e.mu.Lock()
	defer e.mu.Unlock()
	if b := &e.waiting; err != nil || b.size+len(span) > queueLimit {
		b.dropped++
	} else {
		b.resource, b.spans, b.size = s.Resource().Attributes(), append(b.spans, span), b.size+len(span)
	}
	if e.timer == nil {
		e.timer = time.AfterFunc(linger, e.flush)
	}
}

// ForceFlush sends what is waiting. If ctx ends first, the exporter gives up for good.
func (e *exporter) ForceFlush(ctx context.Context) error {
	defer context.AfterFunc(ctx, e.stop)()
	e.flush()
	return nil
}

func (e *exporter) Shutdown(ctx context.Context) error {
	defer e.client.CloseIdleConnections()
	defer e.stop()
	return e.ForceFlush(ctx)
}

func (e *exporter) flush() {
	e.sending.Lock()
	defer e.sending.Unlock()
	e.mu.Lock()
	b := e.waiting
	if e.timer != nil {
		e.timer.Stop()
	}
	e.waiting, e.timer = batch{}, nil
	e.mu.Unlock()

	if b.dropped > 0 {
		e.log.Warn("spans were lost", "count", b.dropped, "reason", "they came faster than the collector took them")
	}
	if len(b.spans) == 0 {
		return
	} else if err := e.send(b); err != nil {
		e.log.Warn("spans were lost", "count", len(b.spans), "reason", err.Error())
	}
}

func (e *exporter) send(b batch) error {
	body, err := encodeBatch(b.resource, b.spans)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(e.stopped, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header = e.header.Clone()
	resp, err := e.client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // less the URL
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // so that the connection can be used again
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("the collector answered %d", resp.StatusCode)
	}
	return nil
}
