package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/model"
)

// A token is renewed this long before it expires.
const margin = 2 * time.Minute

// Config returns what a Responses model needs to run on a profile's subscription.
// The caller adds the model's id. An empty profile means [Default].
func Config(dir home.Dir, c config.Login, profile string, env config.Env) (model.Config, error) {
	p, err := Named(dir, profile)
	c, settingsErr := Resolve(c)
	if err := errors.Join(err, settingsErr); err != nil {
		return model.Config{}, err
	}
	b := bearer{p, c, env}
	if _, err := b.account(); err != nil {
		return model.Config{}, err
	}
	return model.Config{
		BaseURL: c.BaseURL, Authorize: b.authorize, Getenv: env.Get, Compat: model.Compat{ToolsInInput: true},
		ExtraBody: map[string]any{"max_output_tokens": nil}, // a subscription refuses it
	}, nil
}

// bearer reads the profile for each request, and so sees another process's refresh or logout.
type bearer struct {
	Profile
	settings config.Login
	env      config.Env
}

func (b bearer) account() (account, error) {
	a, err := b.load()
	switch {
	case err != nil:
		return a, err
	case a.Grant == nil:
		return a, fmt.Errorf("the login %q is not signed in; run %s", b.name, b.command())
	case a.Issuer != b.settings.Issuer || a.BaseURL != b.settings.BaseURL:
		return a, fmt.Errorf("the login %q is from %s, for %s, but [login] now names another place; put that back, or run %s",
			b.name, a.Issuer, a.BaseURL, b.command())
	}
	return a, nil
}

func (b bearer) authorize(req *http.Request) error {
	if !strings.HasPrefix(req.URL.String(), b.settings.BaseURL+"/") {
		return fmt.Errorf("the login %q is only for %s; remove this model's base_url", b.name, b.settings.BaseURL)
	}
	a, err := b.account()
	if err == nil && a.Grant.stale() {
		err = locked(req.Context(), b.path(), func() (err error) {
			// Whoever held the lock may have spent the refresh token that was read before it.
			if a, err = b.account(); err != nil || !a.Grant.stale() {
				return err
			}
			return b.refresh(req.Context(), a)
		})
	}
	if err == nil {
		req.Header.Set("Authorization", "Bearer "+a.Grant.Access)
	}
	return err
}

func (g *grant) stale() bool { return time.Until(g.Expires) < margin }

// refresh renews the account's grant in place, and saves it. The caller holds the lock.
func (b bearer) refresh(ctx context.Context, a account) error {
	// The issuer may spend the old token as soon as it is sent, so its answer is awaited even after an abort.
	_, err := a.redeem(context.WithoutCancel(ctx), httpClient(b.env), url.Values{"grant_type": {"refresh_token"}, "refresh_token": {a.Grant.Refresh}})
	refused, _ := errors.AsType[*refusal](err)
	switch {
	case err == nil && a.Grant.Access == "":
		a.Grant.Expires = time.Time{}
		return errors.Join(b.save(a), &model.Error{Kind: model.Transient, Message: fmt.Sprintf("renew the login %q: the issuer sent no token", b.name)})
	case err == nil:
		return b.save(a)
	case refused != nil && refused.final():
		a.Grant = nil
		return errors.Join(fmt.Errorf("the login %q has expired or was revoked (%s); run %s", b.name, refused.code, b.command()), b.save(a))
	case time.Now().Before(a.Grant.Expires):
		return nil // the old token will do for this request
	case refused != nil && refused.status/100 == 4 && refused.status != http.StatusTooManyRequests:
		return fmt.Errorf("renew the login %q: %w; run %s", b.name, err, b.command("--new"))
	}
	return &model.Error{Kind: model.Transient, Message: fmt.Sprintf("renew the login %q: %v", b.name, err)}
}
