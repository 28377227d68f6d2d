package vertex

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	sdk "github.com/anthropics/anthropic-sdk-go/v2/vertex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/carrier"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

const messagesPath = "/v1/messages"

// throughSDK sends Claude's requests by way of the SDK's Vertex option, which
// rewrites them, and authorizes them if there are tokens.
func throughSDK(c model.Config, tokens oauth2.TokenSource) wire.Carrier {
	return func(req *http.Request, send wire.Send) (*http.Response, error) {
		var source oauth2.TokenSource = boundSource{req.Context(), tokens}
		if tokens == nil {
			source, send = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: c.APIKey}), carrier.KeepAuthorization(req, send)
		}
		cloud, err := withCredentials(req.Context(), c.Cloud, source)
		if err != nil {
			return nil, err
		}
		// The option knows its endpoint only at the root, and a gateway's may be deeper.
		above := strings.TrimSuffix(req.URL.EscapedPath(), messagesPath)
		req.URL.Path, req.URL.RawPath = messagesPath, ""
		return carrier.Carry(cloud, req, func(r *http.Request) (*http.Response, error) {
			r.URL.RawPath = above + r.URL.EscapedPath()
			r.URL.Path, _ = url.PathUnescape(r.URL.RawPath) // both halves were escaped by net/url
			return send(r)
		})
	}
}

// withCredentials makes the option. That also makes a client, which is never
// used, and it panics if the process asks for a certificate that cannot be loaded.
func withCredentials(ctx context.Context, cloud model.Cloud, source oauth2.TokenSource) (_ option.RequestOption, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = &model.Error{Kind: model.Rejected, Message: fmt.Sprint("Google's library cannot start; check the process's GOOGLE_API_USE_CLIENT_CERTIFICATE: ", fault)}
		}
	}()
	return sdk.WithCredentials(ctx, cloud.Region, cloud.Project, &google.Credentials{TokenSource: source}), nil
}
