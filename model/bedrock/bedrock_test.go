package bedrock_test

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/bedrock"
)

const (
	arn      = "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-x-v1:0"
	profiles = "[default]\r\nregion = us-east-2\r\n" +
		"[profile work]\nregion = eu-west-1\naws_access_key_id = WORK\naws_secret_access_key = secret-WORK\n" +
		"[profile tool]\nregion = eu-west-1\n" +
		`credential_process = echo '{"Version":1,"AccessKeyId":"TOOL","SecretAccessKey":"secret-TOOL"}'` + "\n" +
		"[profile sso]\nregion = eu-west-1\nsso_session = corp\nsso_account_id = 1\nsso_role_name = dev\n" +
		"[profile old-sso]\nregion = eu-west-1\nsso_region = eu-west-1\nsso_start_url = corp\nsso_account_id = 1\nsso_role_name = dev\n" +
		"[profile role]\nregion = eu-west-1\nsource_profile = work\nrole_arn = arn:aws:iam::1:role/dev\nexternal_id = ext\n" +
		"[profile env-role]\ncredential_source = Environment\nrole_arn = arn:aws:iam::1:role/dev\nexternal_id = ext\n" +
		"[profile busy]\nregion = eu-west-1\nsource_profile = work\nrole_arn = arn:aws:iam::1:role/busy\n" +
		"[profile mfa]\nregion = eu-west-1\nsource_profile = work\nrole_arn = arn:aws:iam::1:role/dev\nmfa_serial = device\n" +
		"[profile garbled]\nregion = eu-west-1\ncredential_process = echo secret-TOOL\n" +
		"[profile console]\nregion = eu-west-1\nlogin_session = me\n" +
		"[sso-session corp]\nsso_region = eu-west-1\nsso_start_url = https://corp.test\n"
)

type vars = map[string]string

// TestMain keeps AWS's library from the machine's settings and any name server.
// The process is left a daemon's credentials, which no model may borrow.
func TestMain(m *testing.M) {
	os.Clearenv()
	for name, value := range (vars{
		"AWS_ACCESS_KEY_ID": "DAEMON", "AWS_SECRET_ACCESS_KEY": "secret-DAEMON", "AWS_BEARER_TOKEN_BEDROCK": "bedrock-key",
		"AWS_PROFILE": "daemon", "AWS_REGION": "ap-south-1", "AWS_EC2_METADATA_DISABLED": "true", "HOME": os.DevNull,
		"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://127.0.0.1/task", "AWS_CONTAINER_AUTHORIZATION_TOKEN": "task-token",
	}) {
		os.Setenv(name, value)
	}
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("a test tried to look up a host")
	}}
	m.Run()
}

// signedBy signs again what arrived, and returns the key and scope if the two agree.
func signedBy(r *http.Request, body []byte) string {
	m := regexp.MustCompile(`Credential=(\w+)/\d+/([\w-]+)/bedrock/aws4_request, SignedHeaders=([^,]+)`).FindStringSubmatch(r.Header.Get("Authorization"))
	if m == nil {
		return ""
	}
	again, _ := http.NewRequest(r.Method, "https://"+r.Host+r.RequestURI, bytes.NewReader(body))
	for name := range strings.SplitSeq(m[3], ";") {
		if name != "host" {
			again.Header.Set(name, r.Header.Get(name))
		}
	}
	at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	keys := aws.Credentials{AccessKeyID: m[1], SecretAccessKey: "secret-" + m[1], SessionToken: r.Header.Get("X-Amz-Security-Token")}
	err := v4.NewSigner().SignHTTP(r.Context(), keys, again, fmt.Sprintf("%x", sha256.Sum256(body)), "bedrock", m[2], at)
	if err != nil || again.Header.Get("Authorization") != r.Header.Get("Authorization") {
		return ""
	}
	return m[1] + "/" + m[2] + keys.SessionToken
}

func frame(payload string, headers ...string) string {
	m := eventstream.Message{Payload: []byte(payload)}
	for i := 0; i < len(headers); i += 2 {
		m.Headers.Set(headers[i], eventstream.StringValue(headers[i+1]))
	}
	var out strings.Builder
	_ = eventstream.NewEncoder().Encode(&out, m)
	return out.String()
}

func chunk(event string) string {
	payload, _ := json.Marshal(map[string][]byte{"bytes": []byte(event)})
	return frame(string(payload), ":message-type", "event", ":event-type", "chunk")
}

// cloud plays Bedrock. It notes who last asked, and where.
func cloud(s *modeltest.Server, asked *atomic.Value) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		who := signedBy(r, body)
		if r.Header.Get("Authorization") == "Bearer bedrock-key" {
			who = "key"
		}
		asked.Store(who + " " + r.Host)
		switch {
		case who == "":
			http.Error(w, `{"Message":"denied <`+r.Header.Get("X-Amz-Security-Token")+r.Header.Get("Authorization")+`>"}`, http.StatusForbidden)
		case r.RequestURI != "/model/"+strings.ReplaceAll(arn, "/", "%2F")+"/invoke-with-response-stream":
			http.NotFound(w, r)
		case gjson.GetBytes(body, "[anthropic_version,anthropic_beta,model,stream]").Raw != `["bedrock-2023-05-31",["a","b"]]` || r.Header.Get("Anthropic-Beta") != "":
			http.Error(w, "not Bedrock's shape", http.StatusBadRequest)
		default:
			inner := httptest.NewRecorder()
			s.Relay(inner, modeltest.Anthropic, "", append([]byte(`{"model":"m","stream":true,`), body[1:]...))
			for line := range strings.Lines(inner.Body.String()) {
				if event, ok := strings.CutPrefix(line, "data: "); ok {
					_, _ = io.WriteString(w, chunk(event))
				}
			}
		}
	}
}

// newModel makes a model whose home holds the profiles and one SSO token.
// Its client takes every request, the library's included, to a local server.
func newModel(t *testing.T, c model.Config, env vars, h http.HandlerFunc) model.Model {
	client := modeltest.Anywhere(t, func(w http.ResponseWriter, r *http.Request) {
		if !issue(w, r) {
			h(w, r)
		}
	})
	home := t.TempDir()
	for name, text := range (vars{
		"config": profiles,
		fmt.Sprintf("login/cache/%x.json", sha256.Sum256([]byte("me"))): consoleToken,
		fmt.Sprintf("sso/cache/%x.json", sha1.Sum([]byte("corp"))):      `{"accessToken":"sso-token","expiresAt":"2999-01-01T00:00:00Z"}`,
	}) {
		path := filepath.Join(home, ".aws", name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	all := vars{"HOME": home, "AWS_EC2_METADATA_DISABLED": "true"}
	maps.Copy(all, env)
	c.Model, c.Headers, c.Getenv, c.HTTPClient = arn, vars{"Anthropic-beta": "a, b"}, modeltest.Getenv(all), client
	return bedrock.New(c)
}

func keys(secret string) vars {
	return vars{"AWS_ACCESS_KEY_ID": "ENV", "AWS_SECRET_ACCESS_KEY": secret, "AWS_SESSION_TOKEN": "+session", "AWS_REGION": "us-west-2"}
}

func TestEveryWayIn(t *testing.T) { eitherWay(t, everyWayIn) }

func everyWayIn(t *testing.T) {
	const europe, ohio = "eu-west-1 bedrock-runtime.eu-west-1.amazonaws.com", "bedrock-runtime.us-east-2.amazonaws.com"
	for name, c := range map[string]struct {
		config model.Config
		env    vars
		want   string
	}{
		"keys":             {model.Config{}, keys("secret-ENV"), "ENV/us-west-2+session bedrock-runtime.us-west-2.amazonaws.com"},
		"a private link":   {model.Config{BaseURL: "https://x.vpce.amazonaws.com"}, keys("secret-ENV"), "ENV/us-west-2+session x.vpce.amazonaws.com"},
		"a profile":        {model.Config{}, vars{"AWS_PROFILE": "work"}, "WORK/" + europe},
		"its own profile":  {model.Config{Cloud: model.Cloud{Profile: "work", Region: "eu-west-1"}}, keys("secret-ENV"), "WORK/" + europe},
		"a process":        {model.Config{}, vars{"AWS_PROFILE": "tool"}, "TOOL/" + europe},
		"SSO":              {model.Config{}, vars{"AWS_PROFILE": "sso"}, "SSO/eu-west-1+role bedrock-runtime.eu-west-1.amazonaws.com"},
		"older SSO":        {model.Config{}, vars{"AWS_PROFILE": "old-sso"}, "SSO/eu-west-1+role bedrock-runtime.eu-west-1.amazonaws.com"},
		"aws login":        {model.Config{}, vars{"AWS_PROFILE": "console"}, "CONSOLE/eu-west-1+console bedrock-runtime.eu-west-1.amazonaws.com"},
		"a role":           {model.Config{}, vars{"AWS_PROFILE": "role"}, "ROLE/eu-west-1+WORK bedrock-runtime.eu-west-1.amazonaws.com"},
		"a role from keys": {model.Config{Cloud: model.Cloud{Profile: "env-role"}}, keys("secret-ENV"), "ROLE/us-west-2+ENV bedrock-runtime.us-west-2.amazonaws.com"},
		"a role with MFA":  {model.Config{}, vars{"AWS_PROFILE": "mfa", "PATH": filepath.Dir(file(t, "aws", awsCLI))}, "MFA/" + europe},
		"a web identity":   {model.Config{}, vars{"AWS_WEB_IDENTITY_TOKEN_FILE": file(t, "token", "pod"), "AWS_ROLE_ARN": "arn:aws:iam::1:role/dev"}, "ROLE/us-east-2+pod " + ohio},
		"a task":           {model.Config{}, vars{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://127.0.0.1/task", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": file(t, "token", "task-token\n")}, "MACHINE/us-east-2task " + ohio},
		"an instance":      {model.Config{}, vars{"AWS_EC2_METADATA_DISABLED": "", "AWS_EC2_METADATA_SERVICE_ENDPOINT": "http://127.0.0.1"}, "MACHINE/us-east-2dev " + ohio},
		"a bearer key":     {model.Config{}, vars{"AWS_BEARER_TOKEN_BEDROCK": "bedrock-key"}, "key bedrock-runtime.us-east-2.amazonaws.com"},
		"a gateway":        {model.Config{BaseURL: "https://gateway.test", APIKey: "bedrock-key"}, nil, "key gateway.test"},
	} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Value
			s := modeltest.New(t, modeltest.Errand)
			if e := modeltest.RunErrand(t, newModel(t, c.config, c.env, cloud(s, &asked))); e != nil || asked.Load() != c.want {
				t.Fatalf("asked as %s, and got %v", asked.Load(), e)
			}
			if got := s.Requests()[1].Turns[1].Reasoning; len(got) != 1 {
				t.Errorf("the reasoning sent back is %q", got)
			}
		})
	}
}

func TestFailuresSayWhatToDo(t *testing.T) { eitherWay(t, failuresSayWhatToDo) }

func failuresSayWhatToDo(t *testing.T) {
	for _, c := range []struct {
		config model.Config
		env    vars
		kind   model.ErrorKind
		says   string
	}{
		{model.Config{}, nil, model.Auth, "aws sso login"},
		{model.Config{}, vars{"AWS_PROFILE": "absent"}, model.Auth, "check the profile"},
		{model.Config{}, vars{"AWS_PROFILE": "busy"}, model.Transient, "503"},
		{model.Config{}, vars{"AWS_PROFILE": "mfa", "PATH": filepath.Dir(file(t, "aws", "#!/bin/sh\nread code"))}, model.Auth, "aws sts get-caller-identity --profile mfa"},
		{model.Config{}, vars{"AWS_PROFILE": "garbled"}, model.Auth, "credential_process of the profile garbled"},
		{model.Config{}, vars{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://127.0.0.1/task"}, model.Auth, "no AWS credentials"},
		{model.Config{}, vars{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://gateway.test/task"}, model.Auth, "HTTPS, loopback"},
		{model.Config{}, keys("wrong"), model.Auth, "denied <[redacted][redacted]>"},
		{model.Config{BaseURL: "https://gateway.test"}, keys("secret-ENV"), model.Auth, "denied <>"},
		{model.Config{APIKey: "bedrock-key"}, vars{"AWS_CONFIG_FILE": os.DevNull}, model.Rejected, "set AWS_REGION"},
		{model.Config{APIKey: "bedrock-key"}, vars{"AWS_REGION": "elsewhere.test/"}, model.Rejected, "set AWS_REGION"},
	} {
		e := modeltest.RunErrand(t, newModel(t, c.config, c.env, cloud(nil, new(atomic.Value))))
		if e == nil || e.Kind != c.kind || !strings.Contains(e.Message, c.says) || strings.Contains(e.Message, "secret-") {
			t.Errorf("got %#v, want %s saying %q", e, c.kind, c.says)
		}
	}
}

func TestP2FailuresWithinTheStream(t *testing.T) {
	start, stop := chunk(`{"type":"message_start"}`), chunk(`{"type":"message_stop"}`)
	exception := func(kind, message string) string {
		return start + frame(`{"message":"`+message+`"}`, ":message-type", "exception", ":exception-type", kind)
	}
	for _, c := range []struct {
		body string
		kind model.ErrorKind
		says string
	}{
		{start, model.Transient, "ended before"},
		{start + stop[:len(stop)-9], model.Transient, "the stream"},
		{start + strings.Replace(stop, "bytes", "bites", 1), model.Transient, "checksum"},
		{start + frame("", ":message-type", "error", ":error-code", "Internal", ":error-message", "oops"), model.Transient, "oops"},
		{exception("throttlingException", "Too many tokens, please wait"), model.Transient, "Too many"},
		{exception("throttlingException", "Too many tokens per day"), model.Quota, "per day"},
		{exception("validationException", "Input is too long for requested model."), model.Overflow, "too long"},
		{exception("validationException", "no"), model.Rejected, "no"},
		{exception("accessDeniedException", "no"), model.Auth, "no"},
		{"<html>Sign in</html>", model.Rejected, "Sign in"},
	} {
		m := newModel(t, model.Config{APIKey: "bedrock-key"}, nil, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, c.body) })
		if e := modeltest.RunErrand(t, m); e == nil || e.Kind != c.kind || !strings.Contains(e.Message, c.says) {
			t.Errorf("got %#v, want %s saying %q", e, c.kind, c.says)
		}
	}
}
