package bedrock

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/carrier"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

const eventStream = "application/vnd.amazon.eventstream"

// throughSDK sends requests by way of the SDK's Bedrock option, which rewrites
// them, signs them if there are keys, and turns AWS's frames into events.
func throughSDK(c model.Config, keys aws.CredentialsProvider) wire.Carrier {
	cloud := sdk.WithConfig(aws.Config{Region: c.Cloud.Region, Credentials: keys, BearerAuthTokenProvider: sdk.NewStaticBearerTokenProvider(c.APIKey)})
	return func(req *http.Request, send wire.Send) (*http.Response, error) {
		if keys == nil {
			send = carrier.KeepAuthorization(req, send)
		}
		var unread io.LimitedReader
		res, err := carrier.Carry(cloud, req, func(r *http.Request) (*http.Response, error) {
			res, err := send(r)
			if err != nil {
				return nil, err
			}
			if res.Header.Get("Content-Type") == "application/octet-stream" { // from a gateway that lost the type
				res.Header.Set("Content-Type", eventStream)
			}
			unread.R = res.Body
			res.Body = struct {
				io.Reader
				io.Closer
			}{&unread, res.Body}
			return res, nil
		})
		if err == nil {
			res.Body = bounded{res.Body, &unread}
		}
		return res, err
	}
}

// bounded limits what one read may take from the network, as the SDK would hold a frame of 4 GiB.
type bounded struct {
	io.ReadCloser
	unread *io.LimitedReader
}

func (b bounded) Read(p []byte) (int, error) {
	b.unread.N = wire.EventLimit
	return b.ReadCloser.Read(p)
}

// ensureSigned signs a request that the SDK did not. Whatever it is given, the
// SDK prefers the process's AWS_BEARER_TOKEN_BEDROCK, which may be a daemon's.
func ensureSigned(source aws.CredentialsProvider, region string) func(*http.Request) error {
	return func(req *http.Request) error {
		if !strings.HasPrefix(req.Header.Get("Authorization"), "Bearer ") {
			return nil
		}
		keys, err := source.Retrieve(req.Context())
		if err != nil {
			return err
		}
		body, err := req.GetBody()
		if err != nil {
			return err
		}
		hash := sha256.New()
		if _, err := io.Copy(hash, body); err != nil {
			return err
		}
		return v4.NewSigner().SignHTTP(req.Context(), keys, req, hex.EncodeToString(hash.Sum(nil)), "bedrock", region, time.Now())
	}
}

// classified gives a kind to each of source's failures.
func classified(source aws.CredentialsProvider) aws.CredentialsProvider {
	var came atomic.Bool
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		keys, err := source.Retrieve(ctx)
		if err != nil {
			return keys, noCredentials(err, came.Load())
		}
		came.Store(true)
		return keys, nil
	})
}

// noCredentials says whether a failure to fetch them may pass. Where they never
// came, the silence of the metadata service means that there are none.
func noCredentials(err error, came bool) error {
	_, lost := errors.AsType[*net.OpError](err)
	passing := lost || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
	if passing && (came || !strings.Contains(err.Error(), "IMDS")) {
		return &model.Error{Kind: model.Transient, Message: "the AWS credentials could not be fetched: " + err.Error()}
	}
	return &model.Error{Kind: model.Auth, Message: "no AWS credentials; run `aws sso login`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK: " + err.Error()}
}
