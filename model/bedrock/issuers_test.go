package bedrock_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	awsCLI = `#!/bin/sh
[ "$*" = "configure export-credentials --format process --profile mfa" ] && [ -z "$AWS_ACCESS_KEY_ID" ] &&
echo '{"Version":1,"AccessKeyId":"MFA","SecretAccessKey":"secret-MFA","Expiration":"2999-01-01T00:00:00+00:00"}'`
	consoleToken = `{"accessToken":{"accessKeyId":"CONSOLE","secretAccessKey":"secret-CONSOLE","sessionToken":"+console","accountId":"1","expiresAt":"2999-01-01T00:00:00Z"},
		"tokenType":"aws_sigv4","refreshToken":"r","idToken":"i","clientId":"c","dpopKey":"k"}`
)

func file(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// issue plays every service that gives out credentials, and reports whether r was for one.
func issue(w http.ResponseWriter, r *http.Request) bool {
	const roles = "/latest/meta-data/iam/security-credentials/"
	switch {
	case strings.HasPrefix(r.Host, "sts."):
		assumeRole(w, r)
	case r.URL.Path == "/federation/credentials" && r.Header.Get("X-Amz-Sso_bearer_token") == "sso-token":
		_, _ = io.WriteString(w, `{"roleCredentials":{"accessKeyId":"SSO","secretAccessKey":"secret-SSO","sessionToken":"+role","expiration":9999999999999}}`)
	case r.URL.Path == "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		_, _ = io.WriteString(w, "session")
	case r.URL.Path == roles:
		_, _ = io.WriteString(w, "dev")
	case r.URL.Path == roles+"dev", r.URL.Path == "/task" && r.Header.Get("Authorization") == "task-token":
		fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":"MACHINE","SecretAccessKey":"secret-MACHINE","Token":%q,"Expiration":"2999-01-01T00:00:00Z"}`, path.Base(r.URL.Path))
	case r.URL.Path == "/federation/credentials", r.URL.Path == "/task":
		http.Error(w, "{}", http.StatusUnauthorized)
	default:
		return false
	}
	return true
}

// assumeRole names the caller in the session token.
func assumeRole(w http.ResponseWriter, r *http.Request) {
	caller := r.FormValue("WebIdentityToken")
	if m := regexp.MustCompile(`Credential=(\w+)/`).FindStringSubmatch(r.Header.Get("Authorization")); m != nil && r.FormValue("ExternalId") == "ext" {
		caller = m[1]
	}
	if r.FormValue("RoleArn") != "arn:aws:iam::1:role/dev" {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>secret-ROLE</SecretAccessKey>
		<SessionToken>+%[2]s</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), caller)
}
