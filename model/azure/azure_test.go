package azure_test

import (
	"io"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/azure"
)

const (
	endpoint   = "https://acme.openai.azure.com"
	key, token = "0123abcd", "eyJ0.eyJ1.sig"
)

type vars = map[string]string

// cloud plays Entra, and a resource at one URL. It counts the tokens that it issues.
func cloud(t *testing.T, url string, issued *atomic.Int32) *http.Client {
	s := modeltest.New(t, modeltest.Errand)
	return modeltest.Anywhere(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch asked := "https://" + r.Host + r.RequestURI; {
		case asked == "https://login.microsoftonline.com/tenant/oauth2/v2.0/token":
			if r.FormValue("client_id")+" "+r.FormValue("client_secret")+" "+r.FormValue("scope") != "id secret https://cognitiveservices.azure.com/.default" {
				http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
				return
			}
			issued.Add(1)
			_, _ = io.WriteString(w, `{"access_token":"`+token+`","token_type":"Bearer","expires_in":3600}`)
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
		"the environment": {"", "", vars{"AZURE_OPENAI_ENDPOINT": endpoint + "/\r\n", "AZURE_OPENAI_API_KEY": key}, responses, 0},
		"its own key":     {endpoint + "/openai/v1/", key, vars{"AZURE_OPENAI_API_KEY": "other"}, responses, 0},
		"its own token":   {endpoint + "/openai", token, nil, responses, 0},
		"a token":         {endpoint, "", vars{"AZURE_OPENAI_AD_TOKEN": token}, responses, 0},
		"a principal":     {endpoint, "", vars{"AZURE_TENANT_ID": "tenant", "AZURE_CLIENT_ID": "id", "AZURE_CLIENT_SECRET": "secret"}, responses, 1},
		"chat":            {endpoint, key, nil, endpoint + "/openai/v1/chat/completions", 0},
		"a dated version": {dated + "?api-version=2024-10-21", key, nil, dated + "/chat/completions?api-version=2024-10-21", 0},
	} {
		t.Run(name, func(t *testing.T) {
			var issued atomic.Int32
			newModel := azure.New
			if strings.Contains(c.url, "chat") {
				newModel = azure.NewChat
			}
			m := newModel(model.Config{Model: "d", BaseURL: c.base, APIKey: c.key, Getenv: modeltest.Getenv(c.env), HTTPClient: cloud(t, c.url, &issued)})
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
		{gateway, vars{"AZURE_OPENAI_API_KEY": key}, model.Auth, "denied <> (a model with its own base URL"},
	} {
		url := map[string]string{endpoint: endpoint + "/openai/v1", gateway: gateway}[c.base] + "/responses"
		m := azure.New(model.Config{Model: "d", BaseURL: c.base, Getenv: modeltest.Getenv(c.env), HTTPClient: cloud(t, url, new(atomic.Int32))})
		if e := modeltest.RunErrand(t, m); e == nil || e.Kind != c.kind || !strings.Contains(e.Message, c.says) {
			t.Errorf("got %#v, want %s saying %q", e, c.kind, c.says)
		}
	}
}
