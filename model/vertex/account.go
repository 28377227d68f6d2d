package vertex

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"cloud.google.com/go/compute/metadata"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2/google"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/oauth"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

const (
	scope  = "https://www.googleapis.com/auth/cloud-platform"
	signIn = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
)

// account is what application default credentials give.
type account struct {
	authorize func(*http.Request) error
	project   string
	payer     string // the project whose quota is used, if not the model's
}

func findAccount(c model.Config) (account, error) {
	env := wire.Env(c)
	found, err := findCredentials(oauth.Context(c), env)
	if err != nil {
		return account{}, fmt.Errorf("no credentials for Vertex; %s: %w", signIn, err)
	}
	payer := cmp.Or(env("GOOGLE_CLOUD_QUOTA_PROJECT"), gjson.GetBytes(found.JSON, "quota_project_id").Str)
	return account{oauth.Authorize(found.TokenSource, signIn), cmp.Or(found.ProjectID, payer), payer}, nil
}

// findCredentials looks where Google's library does, but by the model's own
// variables. Only the metadata service of a Google machine is left to the library.
func findCredentials(ctx context.Context, env func(...string) string) (*google.Credentials, error) {
	named := env("GOOGLE_APPLICATION_CREDENTIALS")
	gcloud := cmp.Or(env("CLOUDSDK_CONFIG"), filepath.Join(cmp.Or(env("HOME"), "/"), ".config", "gcloud"))
	path := cmp.Or(named, filepath.Join(gcloud, "application_default_credentials.json"))
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && named == "" && env("NO_GCE_CHECK") == "" && metadata.OnGCE() {
		project, _ := metadata.ProjectIDWithContext(ctx) // the settings may name one
		return &google.Credentials{ProjectID: project, TokenSource: google.ComputeTokenSource("", scope)}, nil
	}
	if err != nil {
		return nil, err
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	// The file is the user's own, so it may be of any type.
	found, err := google.CredentialsFromJSONWithType(ctx, data, google.CredentialsType(gjson.GetBytes(data, "type").Str), scope)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return found, nil
}
