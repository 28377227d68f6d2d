package bedrock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// loadAccount sets up AWS's own chain of credentials. The library reads the
// process's variables, so the model's are handed to it as options, which outrank them.
func loadAccount(ctx context.Context, c model.Config) (aws.Config, error) {
	env := wire.Env(c)
	file := func(variable, name string) []string {
		return []string{cmp.Or(env(variable), filepath.Join(cmp.Or(env("HOME"), "/"), ".aws", name))}
	}
	account, err := config.LoadDefaultConfig(ctx, func(o *config.LoadOptions) error {
		o.Region, o.Logger = c.Cloud.Region, logging.Nop{}
		o.SharedConfigFiles, o.SharedCredentialsFiles = file("AWS_CONFIG_FILE", "config"), file("AWS_SHARED_CREDENTIALS_FILE", "credentials")
		o.SharedConfigProfile = cmp.Or(strings.TrimSpace(c.Cloud.Profile), env("AWS_PROFILE"))
		if id := env("AWS_ACCESS_KEY_ID"); id != "" && wire.Blank(c.Cloud.Profile) {
			o.Credentials = credentials.NewStaticCredentialsProvider(id, env("AWS_SECRET_ACCESS_KEY"), env("AWS_SESSION_TOKEN"))
		}
		if strings.EqualFold(env("AWS_EC2_METADATA_DISABLED"), "true") {
			o.EC2IMDSClientEnableState = imds.ClientDisabled
		}
		if c.HTTPClient != nil {
			o.HTTPClient = wire.Client(c)
		}
		return nil
	})
	if err != nil {
		return account, fmt.Errorf("the AWS settings cannot be used; check the profile: %w", err)
	}
	return account, nil
}

func signer(account aws.Config) func(*http.Request) error {
	sigv4 := v4.NewSigner()
	return func(req *http.Request) error {
		keys, err := account.Credentials.Retrieve(req.Context())
		if err != nil {
			return noCredentials(err)
		}
		body, err := req.GetBody()
		if err != nil {
			return err
		}
		hash := sha256.New()
		if _, err := io.Copy(hash, body); err != nil {
			return err
		}
		return sigv4.SignHTTP(req.Context(), keys, req, hex.EncodeToString(hash.Sum(nil)), "bedrock", account.Region, time.Now())
	}
}

func noCredentials(err error) error {
	// The chain ends at the metadata service, whose silence means that there are none.
	if _, lost := errors.AsType[*net.OpError](err); lost && !strings.Contains(err.Error(), "IMDS") {
		return &model.Error{Kind: model.Transient, Message: "the AWS credentials could not be fetched: " + err.Error()}
	}
	return fmt.Errorf("no AWS credentials; run `aws sso login`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK: %w", err)
}
