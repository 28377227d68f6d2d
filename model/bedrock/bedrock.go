// Package bedrock reaches Anthropic's models on Amazon Bedrock.
package bedrock

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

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
	return wire.Lazy(wire.New(dialect(c), c).Info(), func(ctx context.Context) (model.Model, error) {
		c, keys, err := settle(ctx, c)
		if err != nil {
			return nil, err
		}
		d := dialect(c)
		d.Carrier = throughSDK(c, keys)
		return wire.New(d, c), nil
	})
}

// settle fills in c from its environment, and finds the keys if requests are to be signed.
func settle(ctx context.Context, c model.Config) (_ model.Config, keys aws.CredentialsProvider, _ error) {
	env, ambient := wire.Env(c), wire.WantsAmbient(c, "amazonaws.com", "amazonaws.com.cn", "api.aws")
	// A profile chosen for this model outranks a key that is merely about.
	if ambient && wire.Blank(c.Cloud.Profile) {
		c.APIKey = env("AWS_BEARER_TOKEN_BEDROCK")
	}
	c.BaseURL = cmp.Or(strings.TrimSpace(c.BaseURL), env("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL"))
	c.Cloud.Region = cmp.Or(strings.TrimSpace(c.Cloud.Region), env("AWS_REGION", "AWS_DEFAULT_REGION"))
	signs := ambient && c.APIKey == ""
	if !signs && c.BaseURL != "" {
		return c, nil, nil
	}
	if signs || c.Cloud.Region == "" {
		account, err := loadAccount(ctx, c)
		if err != nil {
			return c, nil, err
		}
		if c.Cloud.Region = account.region; signs {
			source, err := account.credentials()
			if err != nil {
				return c, nil, unusable(err)
			}
			keys = classified(source)
			c.Authorize = ensureSigned(keys, account.region)
		}
	}
	if !wire.IsLabel(c.Cloud.Region) {
		return c, nil, &model.Error{Kind: model.Rejected, Message: fmt.Sprintf("the AWS region is %q; set AWS_REGION, or the model's region, to one like us-east-1", c.Cloud.Region)}
	}
	return c, keys, nil
}

func dialect(c model.Config) wire.Dialect {
	d := messages.Dialect()
	d.Name, d.KeyVar, d.URLVar = "bedrock", "", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
	d.DefaultURL = "https://bedrock-runtime." + c.Cloud.Region + ".amazonaws.com"
	d.Images.Bytes = 11 << 20 // a request holds 20 MB after base64, text included
	d.Header = header
	return d
}

func header(key string) http.Header {
	h := wire.Bearer(key)
	h.Set("Accept", eventStream)
	h.Set("Anthropic-Version", "bedrock-2023-05-31")
	return h
}
