// Package vertex reaches Anthropic's and Google's models on Vertex AI.
package vertex

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/generate"
	"github.com/heddle-agent/heddle/model/internal/messages"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// New returns the model, which is Anthropic's if its id starts with "claude"
// and otherwise Google's. It does no I/O: Generate reports a faulty Config.
//
// APIKey is an access token; with none, application default credentials are used.
// Cloud.Project defaults to GOOGLE_CLOUD_PROJECT and then to the credentials' own,
// Cloud.Region to GOOGLE_CLOUD_LOCATION and then to "global", and BaseURL to
// GOOGLE_VERTEX_BASE_URL and then to the region's.
func New(c model.Config) model.Model {
	return wire.Lazy(wire.New(dialect(c), c).Info(), func(context.Context) (model.Model, error) {
		c, err := settle(c)
		if err != nil {
			return nil, err
		}
		return wire.New(dialect(c), c), nil
	})
}

func settle(c model.Config) (model.Config, error) {
	env := wire.Env(c)
	c.Cloud.Region = strings.ToLower(cmp.Or(strings.TrimSpace(c.Cloud.Region), env("GOOGLE_CLOUD_LOCATION", "GOOGLE_CLOUD_REGION", "CLOUD_ML_REGION"), "global"))
	c.Cloud.Project = cmp.Or(strings.TrimSpace(c.Cloud.Project), env("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"))
	if !wire.IsLabel(c.Cloud.Region) {
		return c, &model.Error{Kind: model.Rejected, Message: fmt.Sprintf("%q is not a Vertex location; use one like global or us-east5", c.Cloud.Region)}
	}
	if wire.WantsAmbient(c, "googleapis.com") {
		account, err := findAccount(c)
		if err != nil {
			return c, err
		}
		c.Authorize, c.Cloud.Project = account.authorize, cmp.Or(c.Cloud.Project, account.project)
		if account.payer != "" {
			headers := map[string]string{"X-Goog-User-Project": account.payer}
			for name, value := range c.Headers {
				headers[http.CanonicalHeaderKey(name)] = value
			}
			c.Headers = headers
		}
	}
	if c.Cloud.Project == "" {
		return c, &model.Error{Kind: model.Rejected, Message: "no project for Vertex; set GOOGLE_CLOUD_PROJECT, or the model's project"}
	}
	return c, nil
}

func dialect(c model.Config) wire.Dialect {
	d, publisher, method := generate.Dialect(c.Model), "google", "streamGenerateContent"
	d.NewEncoder = generate.WithoutCallIDs
	if strings.HasPrefix(c.Model, "claude") {
		d, publisher, method = messages.Dialect(), "anthropic", "streamRawPredict"
		d.NewEncoder = messages.WithFields(wire.Object{"anthropic_version": "vertex-2023-10-16", "model": nil})
	}
	d.Name, d.KeyVar, d.URLVar, d.DefaultURL, d.Header = "vertex", "", "GOOGLE_VERTEX_BASE_URL", address(c.Cloud.Region), wire.Bearer
	d.Path = fmt.Sprintf("v1/projects/%s/locations/%s/publishers/%s/models/%s:%s",
		url.PathEscape(c.Cloud.Project), c.Cloud.Region, publisher, url.PathEscape(c.Model), method)
	return d
}

func address(location string) string {
	switch location {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + location + ".rep.googleapis.com"
	}
	return "https://" + location + "-aiplatform.googleapis.com"
}
