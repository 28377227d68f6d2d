// Package carrier sends requests by way of the cloud options of Anthropic's SDK.
package carrier

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// errTaken stops the SDK from reading a response, which it would do whole and without limit.
var errTaken = errors.New("the response was taken")

// Carry has cloud turn req, a request of the Messages API, into its own, and
// gives that to send. The response is the Messages API's again.
func Carry(cloud option.RequestOption, req *http.Request, send wire.Send) (res *http.Response, err error) {
	var called, sent bool
	var lost error // as send gave it, before the SDK and its client wrapped it
	network := &http.Client{
		Transport: wire.Send(func(r *http.Request) (res *http.Response, _ error) {
			sent = true
			res, lost = send(r)
			return res, lost
		}),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // send follows those that are safe
	}
	// Our request takes the place of the SDK's, whose address may be from the process's environment.
	swap := func(_ *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		called = true
		res, err = next(req.Clone(req.Context()))
		return nil, errTaken
	}
	// NewClient would link every service, to no purpose.
	client := anthropic.Client{Options: []option.RequestOption{
		option.WithHTTPClient(network), option.WithMaxRetries(0), option.WithoutOpenTelemetry(), option.WithMiddleware(swap), cloud,
	}}
	if refused := client.Post(req.Context(), "v1/messages", nil, nil); !called {
		err = refused
	}
	if sent {
		return res, cmp.Or(lost, err)
	} else if known, ok := errors.AsType[*model.Error](err); ok {
		return nil, known
	}
	return nil, &model.Error{Kind: model.Rejected, Message: "the request cannot be made; check the model's settings: " + err.Error()}
}

// KeepAuthorization undoes what an option does to req's Authorization header,
// for an option adds one even where the model has its own, or has none.
func KeepAuthorization(req *http.Request, send wire.Send) wire.Send {
	return func(r *http.Request) (*http.Response, error) {
		r.Header["Authorization"] = req.Header["Authorization"]
		return send(r)
	}
}
