// Package oauth authorizes requests with the tokens of an OAuth source.
package oauth

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

const fetchLimit = 30 * time.Second

// Context is what a token source is to be made with. It outlives any one
// request, and reaches the issuer as c's model is reached.
func Context(c model.Config) context.Context {
	client := wire.Client(c)
	client.Timeout = fetchLimit
	return context.WithValue(context.Background(), oauth2.HTTPClient, client)
}

// Authorize returns a [model.Config.Authorize]. remedy says what to do when the issuer refuses.
func Authorize(source oauth2.TokenSource, remedy string) func(*http.Request) error {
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
				return failure(err, remedy)
			}
		}
		token.SetAuthHeader(req)
		return nil
	}
}

func failure(err error, remedy string) error {
	_, passing := errors.AsType[net.Error](err)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		passing = refusal.Response.StatusCode >= http.StatusInternalServerError || refusal.Response.StatusCode == http.StatusTooManyRequests
	} else if strings.Contains(err.Error(), "cannot fetch token") { // a service account's source wraps nothing
		passing = true
	}
	if passing {
		return &model.Error{Kind: model.Transient, Message: "no access token: " + err.Error()}
	}
	return &model.Error{Kind: model.Auth, Message: "no access token; " + remedy + ": " + err.Error()}
}
