// Package azure reaches OpenAI's models on Azure.
package azure

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/oauth"
	"github.com/heddle-agent/heddle/model/internal/wire"
	"github.com/heddle-agent/heddle/model/openai"
)

// New returns a model that speaks Responses. It does no I/O: Generate reports
// a faulty Config.
//
// Model is the deployment's name. BaseURL is the resource's endpoint, by default
// AZURE_OPENAI_ENDPOINT. APIKey is a key or an Entra token, by default
// AZURE_OPENAI_API_KEY or AZURE_OPENAI_AD_TOKEN. With neither, tokens are fetched
// for the service principal in AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET.
func New(c model.Config) model.Model { return newModel(c, "azure", openai.New) }

// NewChat is like [New], for Chat Completions.
func NewChat(c model.Config) model.Model { return newModel(c, "azure-chat", openai.NewChat) }

func newModel(c model.Config, name string, dialect func(model.Config) model.Model) model.Model {
	c.Name = cmp.Or(c.Name, name+"/"+c.Model)
	return wire.Lazy(dialect(c).Info(), func(context.Context) (model.Model, error) {
		c, err := settle(c)
		if err != nil {
			return nil, err
		}
		return dialect(c), nil
	})
}

func settle(c model.Config) (model.Config, error) {
	env, ambient := wire.Env(c), wire.WantsAmbient(c, "azure.com", "azure.us", "azure.cn")
	base, err := url.Parse(cmp.Or(strings.TrimSpace(c.BaseURL), env("AZURE_OPENAI_ENDPOINT")))
	if err != nil || base.Host == "" {
		return c, &model.Error{Kind: model.Rejected, Message: "no Azure endpoint; set AZURE_OPENAI_ENDPOINT, or the model's base URL, to one like https://NAME.openai.azure.com"}
	}
	switch path := strings.TrimRight(base.Path, "/"); {
	case path == "":
		base.Path = "/openai/v1"
	case strings.HasSuffix(path, "/openai") && !base.Query().Has("api-version"):
		base.Path = path + "/v1"
	}
	c.BaseURL = base.String()

	key := strings.TrimSpace(c.APIKey)
	if ambient {
		key = env("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")
	}
	switch c.APIKey = ""; {
	case c.Authorize != nil:
	case strings.Count(key, ".") == 2: // a token, since no key has dots
		c.APIKey = key
	case key != "":
		c.Authorize = func(r *http.Request) error {
			r.Header.Set("Api-Key", key)
			return nil
		}
	case ambient:
		c.Authorize, err = servicePrincipal(c)
	}
	return c, err
}

func servicePrincipal(c model.Config) (func(*http.Request) error, error) {
	const names = "AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"
	env := wire.Env(c)
	authority := strings.TrimRight(cmp.Or(env("AZURE_AUTHORITY_HOST"), "https://login.microsoftonline.com"), "/")
	scope := "https://cognitiveservices.azure.com/.default"
	for _, sovereign := range []string{"azure.us", "azure.cn"} {
		if wire.Within(c.BaseURL, sovereign) {
			scope = "https://cognitiveservices." + sovereign + "/.default"
		}
	}
	principal := clientcredentials.Config{
		ClientID: env("AZURE_CLIENT_ID"), ClientSecret: env("AZURE_CLIENT_SECRET"), Scopes: []string{scope},
		TokenURL: authority + "/" + url.PathEscape(env("AZURE_TENANT_ID")) + "/oauth2/v2.0/token", AuthStyle: oauth2.AuthStyleInParams,
	}
	if env("AZURE_TENANT_ID") == "" || principal.ClientID == "" || principal.ClientSecret == "" {
		return nil, errors.New("no credentials for Azure; set AZURE_OPENAI_API_KEY, or AZURE_OPENAI_AD_TOKEN, or " + names)
	}
	return oauth.Authorize(principal.TokenSource(oauth.Context(c)), "check "+names), nil
}
