// Package azure reaches OpenAI's models on Azure.
package azure

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	sdk "github.com/openai/openai-go/v3/azure"
	"github.com/openai/openai-go/v3/option"
	"golang.org/x/net/http/httpguts"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
	"github.com/heddle-agent/heddle/model/openai"
)

// New returns a model that speaks Responses. It does no I/O: Generate reports
// a faulty Config.
//
// Model is the deployment's name. BaseURL is the resource's endpoint, by default
// AZURE_OPENAI_ENDPOINT. APIKey is a key or an Entra token, by default
// AZURE_OPENAI_API_KEY or AZURE_OPENAI_AD_TOKEN. With neither, tokens are fetched
// for the service principal in the environment, else for whoever ran `az login`,
// else for the machine's managed identity.
func New(c model.Config) model.Model { return newModel(c, "azure", openai.New) }

// NewChat is like [New], for Chat Completions.
func NewChat(c model.Config) model.Model { return newModel(c, "azure-chat", openai.NewChat) }

func newModel(c model.Config, name string, dialect func(model.Config) model.Model) model.Model {
	c.Name = cmp.Or(c.Name, name+"/"+c.Model)
	return wire.Lazy(dialect(c).Info(), func(ctx context.Context) (model.Model, error) {
		c, err := settle(ctx, c)
		if err != nil {
			return nil, err
		}
		return dialect(c), nil
	})
}

func settle(ctx context.Context, c model.Config) (model.Config, error) {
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
	var credential option.RequestOption
	switch c.APIKey = ""; {
	case c.Authorize != nil, key == "" && !ambient:
		return c, nil
	case !httpguts.ValidHeaderFieldValue(key):
		return c, &model.Error{Kind: model.Rejected, Message: "the Azure key holds a character that HTTP forbids; look for a line break in it"}
	case strings.Count(key, ".") == 2: // a token, since no key has dots
		credential = sdk.WithTokenCredential(fixedToken(key))
	case key != "":
		credential = sdk.WithAPIKey(key)
	default:
		who, err := findIdentity(ctx, c)
		if err != nil {
			return c, err
		}
		credential = sdk.WithTokenCredential(who, sdk.WithTokenCredentialScopes([]string{cloudOf(c).scope}))
	}
	return throughSDK(c, credential), nil
}
