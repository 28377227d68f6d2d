package bedrock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

// account chooses among AWS's credential providers, in AWS's order. The
// library's own chain cannot be kept from the process's variables and home.
type account struct {
	config  model.Config
	env     func(...string) string
	profile config.SharedConfig
	named   bool // the profile was asked for
	region  string
}

func loadAccount(ctx context.Context, c model.Config) (account, error) {
	a := account{config: c, env: wire.Env(c)}
	name := cmp.Or(strings.TrimSpace(c.Cloud.Profile), a.env("AWS_PROFILE", "AWS_DEFAULT_PROFILE"))
	profile, err := config.LoadSharedConfigProfile(ctx, cmp.Or(name, "default"), func(o *config.LoadSharedConfigOptions) {
		o.ConfigFiles = []string{cmp.Or(a.env("AWS_CONFIG_FILE"), a.file("config"))}
		o.CredentialsFiles = []string{cmp.Or(a.env("AWS_SHARED_CREDENTIALS_FILE"), a.file("credentials"))}
	})
	if _, absent := errors.AsType[config.SharedConfigProfileNotExistError](err); err != nil && (!absent || name != "") {
		return a, unusable(err)
	}
	a.profile, a.named, a.region = profile, name != "", cmp.Or(c.Cloud.Region, profile.Region)
	return a, nil
}

func unusable(err error) error {
	return fmt.Errorf("the AWS settings cannot be used; check the profile: %w", err)
}

func (a account) file(name string) string {
	return filepath.Join(cmp.Or(a.env("HOME"), "/"), ".aws", name)
}

func (a account) credentials() (aws.CredentialsProvider, error) {
	profile := a.profile
	switch token := a.env("AWS_WEB_IDENTITY_TOKEN_FILE"); {
	case a.env("AWS_ACCESS_KEY_ID") != "" && wire.Blank(a.config.Cloud.Profile):
		return a.keys(), nil
	case token != "" && !a.named:
		profile = config.SharedConfig{WebIdentityTokenFile: token, RoleARN: a.env("AWS_ROLE_ARN"), RoleSessionName: a.env("AWS_ROLE_SESSION_NAME")}
	}
	return a.of(profile)
}

func (a account) keys() aws.CredentialsProvider {
	return credentials.NewStaticCredentialsProvider(a.env("AWS_ACCESS_KEY_ID"), a.env("AWS_SECRET_ACCESS_KEY"), a.env("AWS_SESSION_TOKEN"))
}

// of is a profile's credentials: those of its role, if it has one.
func (a account) of(p config.SharedConfig) (aws.CredentialsProvider, error) {
	if p.RoleARN != "" && p.MFASerial != "" {
		// Nobody is here to type a code, but AWS's CLI keeps the session that one opened.
		remedy := fmt.Sprintf("`aws configure export-credentials`, which needs a recent MFA code from `aws sts get-caller-identity --profile %s`", p.Profile)
		return a.program(remedy, `aws configure export-credentials --format process --profile "$1"`, p.Profile), nil
	}
	if p.WebIdentityTokenFile != "" {
		return aws.NewCredentialsCache(stscreds.NewWebIdentityRoleProvider(a.sts(nil), p.RoleARN, stscreds.IdentityTokenFile(p.WebIdentityTokenFile),
			func(o *stscreds.WebIdentityRoleOptions) { o.RoleSessionName = p.RoleSessionName })), nil
	}
	source, err := a.source(p)
	if err != nil || p.RoleARN == "" {
		return source, err
	}
	return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(a.sts(source), p.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration = p.RoleSessionName, max(aws.ToDuration(p.RoleDurationSeconds), stscreds.DefaultDuration)
		if p.ExternalID != "" {
			o.ExternalID = &p.ExternalID
		}
	})), nil
}

// source is who a profile is before it takes on any role.
func (a account) source(p config.SharedConfig) (aws.CredentialsProvider, error) {
	switch {
	case p.Source != nil:
		return a.of(*p.Source)
	case p.Credentials.HasKeys():
		return credentials.StaticCredentialsProvider{Value: p.Credentials}, nil
	case p.CredentialSource == "Environment":
		return a.keys(), nil
	case p.CredentialSource == "EcsContainer":
		return a.container()
	case p.CredentialSource == "Ec2InstanceMetadata":
		return a.instance(), nil
	case p.CredentialSource != "":
		return nil, fmt.Errorf("credential_source is %q, not Environment, EcsContainer or Ec2InstanceMetadata", p.CredentialSource)
	case p.SSOSession != nil || p.SSOStartURL != "" || p.SSOAccountID != "":
		return a.sso(p)
	case p.LoginSession != "":
		return a.login(p)
	case p.CredentialProcess != "":
		return a.program("the credential_process of the profile "+p.Profile, p.CredentialProcess), nil
	case a.env(relativeURI, fullURI) != "":
		return a.container()
	}
	return a.instance(), nil
}

// service configures a client of one of AWS's issuers.
func (a account) service(region string) aws.Config {
	return aws.Config{
		Region: region, HTTPClient: wire.IssuerClient(a.config), Logger: logging.Nop{}, ConfigSources: []any{a.profile},
		Retryer: func() aws.Retryer { return aws.NopRetryer{} },
	}
}

// endpoint is where the user has moved a service, if anywhere.
func (a account) endpoint(service string, configured *string) *string {
	if moved := cmp.Or(a.env("AWS_ENDPOINT_URL_"+service, "AWS_ENDPOINT_URL"), aws.ToString(configured), a.profile.BaseEndpoint); moved != "" {
		return &moved
	}
	return nil
}

func (a account) sts(caller aws.CredentialsProvider) *sts.Client {
	return sts.NewFromConfig(a.service(a.region), func(o *sts.Options) {
		o.Credentials, o.BaseEndpoint = caller, a.endpoint("STS", o.BaseEndpoint)
		if strings.EqualFold(a.env("AWS_USE_FIPS_ENDPOINT"), "true") {
			o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
	})
}
