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

// authorize returns a [model.Config.Authorize].
func authorize(source oauth2.TokenSource) func(*http.Request) error {
	return func(req *http.Request) error {
		// A source takes no context, so a cancelled request leaves its fetch behind.
		var token *oauth2.Token
		fetched := make(chan error, 1)
		go func() {
			var err error
			token, err = source.Token()
			fetched <- err
		}()
		select {
		case <-req.Context().Done():
			return &model.Error{Kind: model.Transient, Message: "no access token came in time"}
		case err := <-fetched:
			if err != nil {
				return failure(err)
			}
		}
		token.SetAuthHeader(req)
		return nil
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
