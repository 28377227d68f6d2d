package azure_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/azure"
)

const (
	endpoint   = "https://acme.openai.azure.com"
	key, token = "0123abcd", "eyJ0.eyJ1.sig"
)

type vars = map[string]string

// cloud plays Entra, a machine's metadata service, and a resource at one URL. It counts the tokens that it issues.
func cloud(t *testing.T, url string, issued *atomic.Int32) *http.Client {
	s := modeltest.New(t, modeltest.Errand)
	return modeltest.Anywhere(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch asked := "https://" + r.Host + r.RequestURI; {
		case r.Host == "login.microsoftonline.com":
			entra(w, r, issued)
		case strings.HasPrefix(r.URL.Path, "/metadata/"):
			metadata(w, r, issued)
		case asked != url:
			http.Error(w, asked, http.StatusNotFound)
		case (r.Header.Get("Api-Key") == key) == (r.Header.Get("Authorization") == "Bearer "+token):
			http.Error(w, "denied <"+r.Header.Get("Api-Key")+r.Header.Get("Authorization")+">", http.StatusUnauthorized)
		default:
			body, _ := io.ReadAll(r.Body)
			s.Relay(w, map[string]modeltest.Dialect{"responses": modeltest.Responses, "completions": modeltest.Chat}[path.Base(r.URL.Path)], "", body)
		}
	})
}

func TestEveryWayIn(t *testing.T) {
	const responses, dated = endpoint + "/openai/v1/responses", endpoint + "/openai/deployments/d"
	for name, c := range map[string]struct {
		base, key string
		env       vars
		url       string
		tokens    int32
	}{
		"the environment":  {"", "", vars{"AZURE_OPENAI_ENDPOINT": endpoint + "/\r\n", "AZURE_OPENAI_API_KEY": key}, responses, 0},
		"its own key":      {endpoint + "/openai/v1/", key, vars{"AZURE_OPENAI_API_KEY": "other"}, responses, 0},
		"its own token":    {endpoint + "/openai", token, nil, responses, 0},
		"a token":          {endpoint, "", vars{"AZURE_OPENAI_AD_TOKEN": token}, responses, 0},
		"a principal":      {endpoint, "", vars{"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "id", "AZURE_CLIENT_SECRET": "secret"}, responses, 1},
		"a certificate":    {endpoint, "", principal("AZURE_CLIENT_CERTIFICATE_PATH", certificate(t)), responses, 1},
		"a workload":       {endpoint, "", principal("AZURE_FEDERATED_TOKEN_FILE", file(t, "token", "federated")), responses, 1},
		"az login":         {endpoint, "", vars{"PATH": az(t, printToken(time.Hour)), "AZURE_CLIENT_ID": assigned()}, responses, 0},
		"the machine":      {endpoint, "", vars{"PATH": az(t, "exit 1"), "AZURE_CLIENT_ID": assigned()}, responses, 1},
		"only the machine": {endpoint, "", vars{"PATH": az(t, printToken(time.Hour)), "AZURE_CLIENT_ID": assigned(), "AZURE_TOKEN_CREDENTIALS": "prod"}, responses, 1},
		"chat":             {endpoint, key, nil, endpoint + "/openai/v1/chat/completions", 0},
		"a dated version":  {dated + "?api-version=2024-10-21", key, nil, dated + "/chat/completions?api-version=2024-10-21", 0},
	} {
		t.Run(name, func(t *testing.T) {
			var issued atomic.Int32
			newModel := azure.New
			if strings.Contains(c.url, "chat") {
				newModel = azure.NewChat
			}
			m := newModel(model.Config{Model: "d", BaseURL: c.base, APIKey: c.key, Getenv: getenv(t, c.env), HTTPClient: cloud(t, c.url, &issued)})
			if e := modeltest.RunErrand(t, m); e != nil || issued.Load() != c.tokens || !strings.HasPrefix(m.Info().Name, "azure") {
				t.Errorf("%s failed with %v after %d tokens", m.Info().Name, e, issued.Load())
			}
		})
	}
}

func TestFailuresSayWhatToDo(t *testing.T) {
	const gateway = "https://gateway.test/v1"
	for _, c := range []struct {
		base string
		env  vars
		kind model.ErrorKind
		says string
	}{
		{"", vars{"OPENAI_API_KEY": key}, model.Rejected, "set AZURE_OPENAI_ENDPOINT"},
		{endpoint, vars{"OPENAI_API_KEY": key}, model.Auth, "set AZURE_OPENAI_API_KEY"},
		{endpoint, vars{"AZURE_OPENAI_API_KEY": "wrong"}, model.Auth, "denied <[redacted]>"},
		{endpoint, vars{"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "id", "AZURE_CLIENT_SECRET": "wrong"}, model.Auth, "check AZURE_TENANT_ID"},
		{endpoint, vars{"AZURE_OPENAI_AD_TOKEN": "an.old.token"}, model.Auth, "denied <Bearer [redacted]>"},
		{endpoint, vars{"AZURE_OPENAI_API_KEY": "two\nlines"}, model.Rejected, "line break"},
		{"", vars{"AZURE_OPENAI_ENDPOINT": "http://gateway.test", "AZURE_OPENAI_API_KEY": key}, model.Rejected, "over HTTPS"},
		{endpoint, principal("AZURE_CLIENT_SECRET", "echoed"), model.Auth, "not [redacted]"},
		{endpoint, principal("AZURE_CLIENT_SECRET", "unlucky"), model.Transient, "503"},
		{endpoint, principal("AZURE_CLIENT_CERTIFICATE_PATH", os.DevNull), model.Auth, "and AZURE_CLIENT_CERTIFICATE_PATH"},
		{endpoint, principal("AZURE_FEDERATED_TOKEN_FILE", "/absent"), model.Auth, "and AZURE_FEDERATED_TOKEN_FILE"},
		{endpoint, vars{"AZURE_CLIENT_SECRET": "secret"}, model.Auth, "set AZURE_TENANT_ID"},
		{endpoint, vars{"PATH": az(t, "exit 1")}, model.Auth, "run `az login`"},
		{endpoint, vars{"AZURE_CLIENT_ID": "unlucky"}, model.Transient, "429"},
		{endpoint, vars{"AZURE_CLIENT_ID": assigned(), "AZURE_TOKEN_CREDENTIALS": "dev"}, model.Auth, "not on the PATH"},
		{endpoint, vars{"AZURE_TOKEN_CREDENTIALS": "other"}, model.Auth, "unset it"},
		{gateway, vars{"PATH": az(t, printToken(time.Hour))}, model.Auth, "denied <>"},
		{gateway, vars{"AZURE_OPENAI_API_KEY": key}, model.Auth, "denied <> (a model with its own base URL"},
	} {
		url := map[string]string{endpoint: endpoint + "/openai/v1", gateway: gateway}[c.base] + "/responses"
		m := azure.New(model.Config{Model: "d", BaseURL: c.base, Getenv: getenv(t, c.env), HTTPClient: cloud(t, url, new(atomic.Int32))})
		if e := modeltest.RunErrand(t, m); e == nil || e.Kind != c.kind || !strings.Contains(e.Message, c.says) {
			t.Errorf("got %#v, want %s saying %q", e, c.kind, c.says)
		}
	}
}

func TestP4TheSDKLeavesFailuresAndRetriesToUs(t *testing.T) {
	for _, credential := range []string{key, token} {
		var asked atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1) == 2 {
				http.Redirect(w, r, "http://127.0.0.1:1/", http.StatusTemporaryRedirect)
				return
			}
			w.Header().Set("Retry-After", "2")
			http.Error(w, "slow down", http.StatusTooManyRequests)
		}))
		m := azure.New(model.Config{Model: "d", BaseURL: server.URL, APIKey: credential, Getenv: getenv(t, nil)})
		if e := modeltest.RunErrand(t, m); e == nil || e.Kind != model.Transient || e.RetryAfter != 2*time.Second || e.Message != "slow down" || asked.Load() != 1 {
			t.Errorf("got %#v after %d requests", e, asked.Load())
		}
		if e := modeltest.RunErrand(t, m); e == nil || e.Kind != model.Rejected || !strings.Contains(e.Message, "redirected") {
			t.Errorf("a redirect gave %#v", e)
		}
		server.Close()
		m = azure.New(model.Config{Model: "d", BaseURL: server.URL, APIKey: credential, Getenv: getenv(t, nil)})
		reply, err := m.Generate(t.Context(), model.Request{Messages: []model.Message{{Role: model.User, Parts: []model.Part{model.Text("Go.")}}}}, nil)
		if e, ok := errors.AsType[*model.Error](err); !ok || e.Kind != model.Transient || reply.Usage == nil || strings.Contains(e.Message, "/openai") {
			t.Errorf("with no server: %#v, at a cost of %v", err, reply.Usage)
		}
	}
}
