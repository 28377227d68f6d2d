// Package bedrock reaches Anthropic's models on Amazon Bedrock.
package bedrock

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/messages"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// New returns the model. It does no I/O: Generate reports a faulty Config.
//
// Model is a model's or an inference profile's id or ARN. APIKey is a Bedrock
// key, by default AWS_BEARER_TOKEN_BEDROCK; with none, requests are signed with
// AWS credentials. Cloud.Profile defaults to AWS_PROFILE, Cloud.Region to
// AWS_REGION and then to the profile's, and BaseURL to
// AWS_ENDPOINT_URL_BEDROCK_RUNTIME and then to the region's.
func New(c model.Config) model.Model {
	return wire.Lazy(newModel(c).Info(), func(ctx context.Context) (model.Model, error) {
		c, err := settle(ctx, c)
		if err != nil {
			return nil, err
		}
		return newModel(c), nil
	})
}

func settle(ctx context.Context, c model.Config) (model.Config, error) {
	env, ambient := wire.Env(c), wire.WantsAmbient(c, "amazonaws.com", "amazonaws.com.cn", "api.aws")
	// A profile chosen for this model outranks a key that is merely about.
	if ambient && wire.Blank(c.Cloud.Profile) {
		c.APIKey = env("AWS_BEARER_TOKEN_BEDROCK")
	}
	c.BaseURL = cmp.Or(strings.TrimSpace(c.BaseURL), env("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL"))
	c.Cloud.Region = cmp.Or(strings.TrimSpace(c.Cloud.Region), env("AWS_REGION", "AWS_DEFAULT_REGION"))
	signs := ambient && c.APIKey == ""
	if !signs && c.BaseURL != "" {
		return c, nil
	}
	if signs || c.Cloud.Region == "" {
		account, err := loadAccount(ctx, c)
		if err != nil {
			return c, err
		}
		if c.Cloud.Region = account.region; signs {
			source, err := account.credentials()
			if err != nil {
				return c, unusable(err)
			}
			c.Authorize = signer(source, account.region)
		}
	}
	if !wire.IsLabel(c.Cloud.Region) {
		return c, &model.Error{Kind: model.Rejected, Message: fmt.Sprintf("the AWS region is %q; set AWS_REGION, or the model's region, to one like us-east-1", c.Cloud.Region)}
	}
	return c, nil
}

func newModel(c model.Config) model.Model {
	fields := wire.Object{"anthropic_version": "bedrock-2023-05-31", "model": nil, "stream": nil}
	// Bedrock takes betas in the body.
	c.Headers = maps.Clone(c.Headers)
	for name, value := range c.Headers {
		if strings.EqualFold(name, "anthropic-beta") {
			fields["anthropic_beta"] = strings.Fields(strings.ReplaceAll(value, ",", " "))
			delete(c.Headers, name)
		}
	}
	d := messages.Dialect()
	d.Name, d.KeyVar, d.URLVar = "bedrock", "", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
	d.DefaultURL = "https://bedrock-runtime." + c.Cloud.Region + ".amazonaws.com"
	d.Path = "model/" + url.PathEscape(c.Model) + "/invoke-with-response-stream"
	d.Images.Bytes = 11 << 20 // a request holds 20 MB after base64, text included
	d.Header, d.NewEncoder, d.Events = header, messages.WithFields(fields), events
	return wire.New(d, c)
}

func header(key string) http.Header {
	h := wire.Bearer(key)
	h.Set("Accept", "application/vnd.amazon.eventstream")
	return h
}
