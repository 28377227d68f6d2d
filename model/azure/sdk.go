package azure

import (
	"errors"
	"maps"
	"net/http"
	"net/url"

	sdk "github.com/openai/openai-go/v3/azure"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/webhooks"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// throughSDK makes c's requests go by way of the SDK's Azure options, which add
// the credential, answer Entra's challenges, and send it only to the endpoint
// and only over HTTPS or loopback.
func throughSDK(c model.Config, credential option.RequestOption) model.Config {
	// The SDK applies options only within a service's call. Its client and its
	// Responses service register their types at init, which every process that
	// links them pays for, so the one service that does not is the carrier.
	carrier := webhooks.NewEventTypeService(
		option.WithHTTPClient(wire.Client(c)), option.WithMaxRetries(0),
		sdk.WithEndpoint(c.BaseURL, "v1"), sdk.WithUnsafeAllowHTTP(), credential,
	)
	c.HTTPClient = &http.Client{Transport: transport{carrier}}
	c.Authorize = func(*http.Request) error { return nil } // so that no other key is looked for
	return c
}

type transport struct{ carrier webhooks.EventTypeService }

// errTaken stops the SDK from reading a response, which it would do whole and without limit.
var errTaken = errors.New("the response was taken")

// RoundTrip puts req in the place of the carrier's own request, ahead of the
// middleware that authorizes it.
func (t transport) RoundTrip(req *http.Request) (res *http.Response, err error) {
	var called bool
	_, refused := t.carrier.List(req.Context(), option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		ours := req.WithContext(r.Context())
		ours.Header = r.Header
		maps.Copy(ours.Header, req.Header)
		called = true
		res, err = next(ours)
		return nil, errTaken
	}))
	if !called {
		return nil, &model.Error{Kind: model.Rejected, Message: refused.Error()}
	}
	return res, unwrapped(err)
}

// unwrapped is err as a transport would have given it, unless it is the SDK's own refusal.
func unwrapped(err error) error {
	type final interface {
		error
		NonRetriable()
	}
	if known, ok := errors.AsType[*model.Error](err); ok {
		return known
	} else if _, ok := errors.AsType[final](err); ok {
		return &model.Error{Kind: model.Rejected, Message: "Azure's credentials go only to their own endpoint, over HTTPS or loopback; check the base URL"}
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
