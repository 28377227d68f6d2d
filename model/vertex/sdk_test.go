package vertex_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/vertex"
)

// TestMain keeps Google's libraries from the machine's settings and any name server.
func TestMain(m *testing.M) {
	os.Clearenv()
	os.Setenv("HOME", os.DevNull)
	os.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "daemon")
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("a test tried to look up a host")
	}}
	m.Run()
}

func TestAGatewayKeepsItsPathAndItsOwnHeader(t *testing.T) {
	m, google, _ := start(t, model.Config{
		Model: "claude-x", BaseURL: "https://gateway.test/a%2Fb?team=1", Headers: vars{"Authorization": "Bearer " + token}, Cloud: model.Cloud{Project: "p"},
	}, nil)
	const want = "gateway.test/a%2Fb/v1/projects/p/locations/global/publishers/anthropic/models/claude-x:streamRawPredict?team=1 "
	if e := modeltest.RunErrand(t, m); e != nil || google.asked.Load() != want {
		t.Errorf("asked %s, and got %v", google.asked.Load(), e)
	}
}

// signedIn makes Claude for a user whose issuer and cloud are both played by h.
func signedIn(t *testing.T, h http.HandlerFunc) model.Model {
	file := filepath.Join(t.TempDir(), "user.json")
	if err := os.WriteFile(file, []byte(user), 0o600); err != nil {
		t.Fatal(err)
	}
	return vertex.New(model.Config{Model: "claude-x", Getenv: modeltest.Getenv(vars{"GOOGLE_APPLICATION_CREDENTIALS": file}), HTTPClient: modeltest.Anywhere(t, h)})
}

func TestARefusalIsTriedOnceAndHidesTheToken(t *testing.T) {
	var tries atomic.Int32
	e := modeltest.RunErrand(t, signedIn(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Host == "oauth2.googleapis.com" {
			new(cloud).issue(w, r)
			return
		}
		tries.Add(1)
		http.Error(w, "busy for "+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), http.StatusServiceUnavailable)
	}))
	if e == nil || e.Kind != model.Transient || e.Message != "busy for [redacted]" || tries.Load() != 1 {
		t.Errorf("got %#v after %d tries", e, tries.Load())
	}
}

func TestCancellingDoesNotWaitForTheIssuer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	m := signedIn(t, func(http.ResponseWriter, *http.Request) {
		cancel()
		<-t.Context().Done()
	})
	request := model.Request{Messages: []model.Message{{Role: model.User, Parts: []model.Part{model.Text("Hello.")}}}}
	if _, err := m.Generate(ctx, request, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestABrokenClientCertificateIsAnError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "certificate_config.json")
	if err := os.WriteFile(file, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_API_CERTIFICATE_CONFIG", file)
	t.Setenv("GOOGLE_API_USE_CLIENT_CERTIFICATE", "true")
	m, _, _ := start(t, model.Config{Model: "claude-x", APIKey: token, Cloud: model.Cloud{Project: "p"}}, nil)
	if e := modeltest.RunErrand(t, m); e == nil || e.Kind != model.Rejected || !strings.Contains(e.Message, "GOOGLE_API_USE_CLIENT_CERTIFICATE") {
		t.Errorf("got %#v", e)
	}
}
