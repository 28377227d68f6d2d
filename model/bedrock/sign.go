package bedrock

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/heddle-agent/heddle/model"
)

func signer(source aws.CredentialsProvider, region string) func(*http.Request) error {
	sigv4 := v4.NewSigner()
	var came atomic.Bool
	return func(req *http.Request) error {
		keys, err := source.Retrieve(req.Context())
		if err != nil {
			return noCredentials(err, came.Load())
		}
		came.Store(true)
		body, err := req.GetBody()
		if err != nil {
			return err
		}
		hash := sha256.New()
		if _, err := io.Copy(hash, body); err != nil {
			return err
		}
		return sigv4.SignHTTP(req.Context(), keys, req, hex.EncodeToString(hash.Sum(nil)), "bedrock", region, time.Now())
	}
}

// noCredentials says whether a failure to fetch them may pass. Where they never
// came, the silence of the metadata service means that there are none.
func noCredentials(err error, came bool) error {
	_, lost := errors.AsType[*net.OpError](err)
	passing := lost || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
	if passing && (came || !strings.Contains(err.Error(), "IMDS")) {
		return &model.Error{Kind: model.Transient, Message: "the AWS credentials could not be fetched: " + err.Error()}
	}
	return fmt.Errorf("no AWS credentials; run `aws sso login`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK: %w", err)
}
