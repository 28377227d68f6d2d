package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/machine"
)

// renewAhead is how long before its end a token is replaced.
const renewAhead = 2 * time.Minute

// fixedToken is a token that the user fetched. Only the server knows when it ends.
type fixedToken string

func (t fixedToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(t), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// cli is whoever ran `az login`. azidentity's own would run az in the
// process's environment, and again for every request.
type cli struct {
	config model.Config
	last   atomic.Pointer[azcore.AccessToken]
}

func signedIn(c model.Config) (azcore.TokenCredential, error) { return &cli{config: c}, nil }

func (a *cli) GetToken(ctx context.Context, wanted policy.TokenRequestOptions) (azcore.AccessToken, error) {
	if last := a.last.Load(); last != nil && time.Until(last.ExpiresOn) > renewAhead {
		return *last, nil
	}
	answer, err := machine.Ask[struct {
		AccessToken string
		Expires     int64 `json:"expires_on"`
	}](ctx, a.config, `az account get-access-token --output json --resource "$1"`, strings.TrimSuffix(wanted.Scopes[0], "/.default"))
	if err == nil && answer.AccessToken == "" {
		err = errors.New("it printed no token")
	}
	if err != nil {
		return azcore.AccessToken{}, fmt.Errorf("`az account get-access-token`: %w", err)
	}
	// An old az gives the end only in local time, but never a token with under five minutes left.
	token := azcore.AccessToken{Token: answer.AccessToken, ExpiresOn: time.Unix(cmp.Or(answer.Expires, time.Now().Add(5*time.Minute).Unix()), 0)}
	a.last.Store(&token)
	return token, nil
}

// explained gives a credential's failures a kind and a remedy.
type explained struct {
	azcore.TokenCredential
	remedy, secret string
}

func (e explained) GetToken(ctx context.Context, wanted policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := e.TokenCredential.GetToken(ctx, wanted)
	if err == nil {
		return token, nil
	}
	why := reason(err)
	if e.secret != "" {
		why = strings.ReplaceAll(why, e.secret, "[redacted]")
	}
	if failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && failed.RawResponse == nil || busy(err) {
		return token, &model.Error{Kind: model.Transient, Message: "no access token: " + why}
	}
	return token, &model.Error{Kind: model.Auth, Message: "no access token; " + e.remedy + ": " + why}
}

// refusal is the issuer's answer, if it gave one.
func refusal(err error) *http.Response {
	if failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok {
		return failed.RawResponse
	}
	return nil
}

func busy(err error) bool {
	res := refusal(err) //nolint:bodyclose // azidentity has
	return res != nil && (res.StatusCode >= http.StatusInternalServerError || res.StatusCode == http.StatusTooManyRequests || res.StatusCode == http.StatusGone)
}

// reason is the issuer's own words. azidentity's error quotes the whole
// response, which may hold a token.
func reason(err error) string {
	res := refusal(err) //nolint:bodyclose // azidentity has
	if res == nil {
		return err.Error()
	}
	body, _ := runtime.Payload(res) // the status will do
	said := gjson.ParseBytes(body)
	return strings.TrimSpace(res.Status + " " + cmp.Or(said.Get("error_description").Str, said.Get("message").Str, said.Get("error").Str))
}
