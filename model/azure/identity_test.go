package azure_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/azure"
)

const resource = "https://cognitiveservices.azure.com"

// TestMain keeps Azure's libraries from the machine's settings and any name server.
func TestMain(m *testing.M) {
	os.Clearenv()
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("a test tried to look up a host")
	}}
	m.Run()
}

// getenv reads env, in which no program is installed unless it says so.
func getenv(t *testing.T, env vars) func(string) string {
	all := vars{"PATH": t.TempDir()}
	maps.Copy(all, env)
	return modeltest.Getenv(all)
}

func principal(proof, value string) vars {
	return vars{"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "id", proof: value}
}

// assigned is a new identity of the machine's, since azidentity keeps their tokens for the whole process.
func assigned() string { return "assigned-" + rand.Text() }

func file(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// az returns a PATH on which az is the script.
func az(t *testing.T, script string) string {
	return filepath.Dir(file(t, "az", "#!/bin/sh\n"+script))
}

func printToken(life time.Duration) string {
	return fmt.Sprintf(`[ "$*" = "account get-access-token --output json --resource %s" ] && echo '{"accessToken":"%s","expires_on":%d}'`,
		resource, token, time.Now().Add(life).Unix())
}

func certificate(t *testing.T) string {
	key, _ := rsa.GenerateKey(rand.Reader, 1024)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, &key.PublicKey, key)
	if err != nil {
		t.Fatal(err)
	}
	return file(t, "app.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
}

func grant(w http.ResponseWriter, issued *atomic.Int32) {
	issued.Add(1)
	fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600,"resource":%q}`, token, resource)
}

func entra(w http.ResponseWriter, r *http.Request, issued *atomic.Int32) {
	const tenant = "https://login.microsoftonline.com/tenant"
	secret, assertion := r.FormValue("client_secret"), r.FormValue("client_assertion")
	proven := secret == "secret" || assertion == "federated" || strings.Count(assertion, ".") == 2
	switch {
	case r.URL.Path == "/tenant/v2.0/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"authorization_endpoint":"%[1]s/oauth2/v2.0/authorize","token_endpoint":"%[1]s/oauth2/v2.0/token","issuer":"%[1]s/v2.0"}`, tenant)
	case secret == "unlucky":
		w.WriteHeader(http.StatusServiceUnavailable)
	case proven && r.FormValue("client_id") == "id" && strings.HasPrefix(r.FormValue("scope"), resource+"/.default"):
		grant(w, issued)
	default:
		http.Error(w, `{"error":"invalid_client","error_description":"not `+secret+`"}`, http.StatusUnauthorized)
	}
}

func metadata(w http.ResponseWriter, r *http.Request, issued *atomic.Int32) {
	switch id := r.FormValue("client_id"); {
	case id == "unlucky":
		w.WriteHeader(http.StatusTooManyRequests)
	case strings.HasPrefix(id, "assigned-") && r.FormValue("resource") == resource:
		grant(w, issued)
	default:
		http.Error(w, `{"error":"invalid_request","error_description":"Identity not found"}`, http.StatusBadRequest)
	}
}

func newModel(t *testing.T, env vars) model.Model {
	return azure.New(model.Config{Model: "d", BaseURL: endpoint, Getenv: getenv(t, env), HTTPClient: cloud(t, endpoint+"/openai/v1/responses", new(atomic.Int32))})
}

func TestSigningInNeedsNoRestartAndAzRunsOnlyForANewToken(t *testing.T) {
	for life, once := range map[time.Duration]bool{time.Hour: true, time.Minute: false} {
		home := t.TempDir()
		m := newModel(t, vars{"HOME": home, "PATH": az(t, `[ -e "$HOME/runs" ] && echo >>"$HOME/runs" && `+printToken(life))})
		if e := modeltest.RunErrand(t, m); e == nil || e.Kind != model.Auth {
			t.Fatalf("before signing in: %#v", e)
		}
		if err := os.WriteFile(filepath.Join(home, "runs"), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		e := modeltest.RunErrand(t, m)
		if runs, _ := os.ReadFile(filepath.Join(home, "runs")); e != nil || (len(runs) == 1) != once {
			t.Errorf("for a token of %s az ran %d times, with %v", life, len(runs), e)
		}
	}
}

func TestC2NothingIsBorrowedFromTheProcess(t *testing.T) {
	hosted := vars{"IDENTITY_ENDPOINT": "http://127.0.0.1/metadata/app", "IDENTITY_HEADER": "header", "AZURE_CLIENT_ID": assigned()}
	daemon := principal("AZURE_CLIENT_SECRET", "secret")
	daemon["PATH"], daemon["AZURE_OPENAI_API_KEY"], daemon["OPENAI_API_KEY"] = az(t, printToken(time.Hour)), key, token
	maps.Copy(daemon, hosted)
	for name, value := range daemon {
		t.Setenv(name, value)
	}
	e := modeltest.RunErrand(t, newModel(t, vars{"AZURE_CLIENT_ID": hosted["AZURE_CLIENT_ID"]}))
	if e == nil || e.Kind != model.Auth || !strings.Contains(e.Message, "IDENTITY_ENDPOINT differs") {
		t.Errorf("a user with nothing got %#v", e)
	}
	if e := modeltest.RunErrand(t, newModel(t, hosted)); e != nil {
		t.Errorf("a user with the same identity got %v", e)
	}
}
