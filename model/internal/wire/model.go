// Package wire is all that the providers' dialects share: settings, the walk
// over history, the HTTP exchange, event streams and the meaning of failures.
// A dialect adds an [Encoder] and a [Decoder].
package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"

	"github.com/heddle-agent/heddle/model"
)

// Dialect is what differs between providers.
type Dialect struct {
	Name           string // prefixes the model's default name and its origin
	KeyVar, URLVar string // the standard environment variables
	DefaultURL     string
	Path           string // of the streaming endpoint, below the base URL
	Query          string // that it needs, if any

	// Images holds the documented limits.
	Images model.ImageLimits
	NoGIF  bool // the provider takes every other format
	// Settle, if set, fills in the dialect's own defaults, once the base URL is known.
	Settle func(*model.Config)

	// Header returns the dialect's own headers. The key may be empty.
	Header func(key string) http.Header

	// NewEncoder starts a body with everything in req but its messages. It is
	// given the settings with their defaults filled in.
	NewEncoder func(model.Config, model.Request) (Encoder, error)
	NewDecoder func(emit func(model.Delta)) Decoder
	// Carrier is set where a cloud serves the dialect in its own envelope.
	Carrier Carrier
}

// A Carrier turns a request into a cloud's, gives that to send, and turns the response back.
type Carrier func(req *http.Request, send Send) (*http.Response, error)

// Send authorizes a request in its final form, and sends it.
type Send func(*http.Request) (*http.Response, error)

// RoundTrip implements [http.RoundTripper].
func (s Send) RoundTrip(req *http.Request) (*http.Response, error) { return s(req) }

// Model is a [model.Model] that speaks one dialect to one endpoint.
type Model struct {
	dialect Dialect
	*endpoint
	unusable error // what is wrong with the settings
}

// New makes a model without any I/O. Generate reports faults in the settings.
func New(d Dialect, c model.Config) *Model {
	e, err := resolve(d, c)
	return &Model{dialect: d, endpoint: e, unusable: err}
}

// Info implements [model.Model].
func (m *Model) Info() model.Info {
	return model.Info{
		Name:          cmp.Or(m.Name, m.dialect.Name+"/"+m.Model),
		Origin:        m.origin,
		ContextWindow: m.ContextWindow, MaxOutput: m.MaxOutput, Price: m.Price,
		Thinking: m.Thinking, TextOnly: m.TextOnly, Images: m.Images,
	}
}

// Generate implements [model.Model].
func (m *Model) Generate(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	x := startExchange(ctx, m.IdleTimeout)
	defer x.close()
	reply, err := m.attempt(ctx, x, req, func(d model.Delta) {
		if emit != nil && d.Text != "" {
			emit(d)
		}
	})
	if err != nil {
		return model.Reply{Usage: reply.Usage}, cmp.Or(ctx.Err(), m.presentable(err, x.granted))
	}
	reply.Message.Role, reply.Message.Origin = model.Assistant, m.origin
	for i := range reply.Message.Parts {
		p := &reply.Message.Parts[i]
		p.Text = strings.ToValidUTF8(p.Text, "\uFFFD")
		if p.Call != nil && p.Call.ID == "" {
			p.Call.ID = "call_" + rand.Text()
		}
	}
	return reply, nil
}

func (m *Model) attempt(ctx context.Context, x *exchange, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	free := model.Reply{Usage: &model.Usage{}}
	if err := cmp.Or(ctx.Err(), m.unusable); err != nil {
		return free, err
	}
	h := model.Recall(req.Memo, m, func() *history { return &history{rules: m.rules()} })
	err := h.update(req, func() (Encoder, error) {
		c := m.Config
		c.MaxOutput = cmp.Or(req.MaxOutput, c.MaxOutput)
		return m.dialect.NewEncoder(c, req)
	})
	if err != nil {
		return free, &model.Error{Kind: model.Rejected, Message: err.Error()}
	}

	if err = x.post(m.endpoint, m.dialect.Carrier, h.encoder.Body()); err != nil {
		if x.mayBeCharged {
			free.Usage = nil
		}
		return free, explain(err, h.images)
	}
	d := m.dialect.NewDecoder(emit)
	if err = decode(serverSentEvents(x), d); err != nil {
		return model.Reply{Usage: d.Usage()}, explain(err, h.images)
	}
	x.finished = true
	parts, stop := d.Reply()
	return model.Reply{Message: model.Message{Parts: parts}, Stop: stop, Usage: d.Usage()}, nil
}

func (m *Model) rules() rules {
	return rules{origin: m.origin, textOnly: m.TextOnly, noGIF: m.dialect.NoGIF, shortIDs: m.Compat.ShortCallIDs}
}

// explain classifies a provider's refusal, and passes other errors on.
func explain(err error, sentImages bool) error {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.classify(sentImages)
	}
	return err
}
