package vertex

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"

	"golang.org/x/oauth2"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// issuerContext is what a token source is to be made with. It outlives any one
// request, and reaches the issuer as c's model is reached.
func issuerContext(c model.Config) context.Context {
	return context.WithValue(context.Background(), oauth2.HTTPClient, wire.IssuerClient(c))
}

// boundSource gives the tokens for one request, and a kind to each failure.
type boundSource struct {
	ctx    context.Context
	source oauth2.TokenSource
}

// Token leaves its fetch behind if the request is cancelled, since a source takes no context.
func (s boundSource) Token() (*oauth2.Token, error) {
	var token *oauth2.Token
	fetched := make(chan error, 1)
	go func() {
		var err error
		token, err = s.source.Token()
		fetched <- err
	}()
	select {
	case <-s.ctx.Done():
		return nil, &model.Error{Kind: model.Transient, Message: "no access token came in time"}
	case err := <-fetched:
		if err != nil {
			return nil, failure(err)
		}
		return token, nil
	}
}

// authorize returns a [model.Config.Authorize].
func authorize(source oauth2.TokenSource) func(*http.Request) error {
	return func(req *http.Request) error {
		token, err := boundSource{req.Context(), source}.Token()
		if err == nil {
			token.SetAuthHeader(req)
		}
		return err
	}
}

func failure(err error) error {
	_, passing := errors.AsType[net.Error](err)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		passing = refusal.Response.StatusCode >= http.StatusInternalServerError || refusal.Response.StatusCode == http.StatusTooManyRequests
	} else if strings.Contains(err.Error(), "cannot fetch token") { // a service account's source wraps nothing
		passing = true
	}
	if passing {
		return &model.Error{Kind: model.Transient, Message: "no access token: " + err.Error()}
	}
	return &model.Error{Kind: model.Auth, Message: "no access token; " + signIn + ": " + err.Error()}
}
