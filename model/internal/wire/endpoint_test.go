package wire_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/internal/wire"
)

func TestAModelIDAloneUsesTheEnvironment(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		s := modeltest.New(t, modeltest.Sequence(say{Text: "ok"}))
		env := map[string]string{}
		for _, pair := range s.Env() {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = " " + value + "\r\n"
		}
		m, req := newModel(d, model.Config{Getenv: func(name string) string { return env[name] }}), ask()
		equal(t, "text", step(t, m, &req).Message.Text(), "ok")
		equal(t, "name", m.Info().Name, string(d)+"/m")
	})
}

func TestOnlyTheGivenSettingsReachAServer(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID"} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	eachDialect(t, func(t *testing.T, d dialect) {
		c := serve(t, func(w http.ResponseWriter, r *http.Request) {
			var sent strings.Builder
			_ = r.Header.Write(&sent)
			if s := sent.String(); strings.Contains(s, "ambient") || strings.Contains(s, "Authorization") || strings.Contains(s, "Api-Key") {
				t.Errorf("a server with no key was sent:\n%s", s)
			}
			head, delta, tail := textStream(d, r.Header.Get("X-Mine")+r.URL.Query().Get("v"))
			_, _ = io.WriteString(w, head+delta+tail)
		})
		c.APIKey, c.BaseURL, c.Headers = "", c.BaseURL+"/?v=1", header{"x-mine": "mine "}
		c.Getenv = func(name string) string { return map[bool]string{true: "ambient"}[strings.HasSuffix(name, "_KEY")] }
		req := ask()
		equal(t, "text", step(t, newModel(d, c), &req).Message.Text(), "mine1")
	})
}

func TestFaultySettingsAreExplained(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		s := modeltest.New(t, modeltest.Sequence())
		for says, spoil := range map[string]func(*model.Config){
			"not an http or https URL": func(c *model.Config) { c.BaseURL = strings.TrimPrefix(c.BaseURL, "http://") },
			"line break":               func(c *model.Config) { c.APIKey = "one\ntwo" },
			"thinking level":           func(c *model.Config) { c.Thinking = "extreme" },
			"replace the conversation": func(c *model.Config) { c.ExtraBody = wire.Object{"messages": 1, "input": 1, "contents": 1} },
			"cannot be sent":           func(c *model.Config) { c.ExtraBody = wire.Object{"x": func() {}} },
		} {
			c := at(s, d)
			spoil(&c)
			if e, _ := failure(t, newModel(d, c), ask(), model.Rejected); !strings.Contains(e.Message, says) {
				t.Errorf("got %q, want %q", e.Message, says)
			}
		}
	})
}

func TestTheDefaultEndpointNeedsAKey(t *testing.T) {
	m := wire.New(wire.Dialect{
		Name: "test", KeyVar: "TEST_KEY", DefaultURL: serve(t, http.NotFound).BaseURL,
		Header: func(string) http.Header { return http.Header{} },
	}, model.Config{Model: "m", Getenv: func(string) string { return "" }})
	e, _ := failure(t, m, ask(), model.Auth)
	equal(t, "message", e.Message, "no API key for test; set TEST_KEY")
}

func TestExtraBodyReplacesAndRemovesFields(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		s := modeltest.New(t, modeltest.Sequence(say{}))
		c, req := at(s, d), ask()
		c.ExtraBody = wire.Object{"generationConfig": "other", "tools": nil, "labels": wire.Object{"sort": "price"}}
		step(t, newModel(d, c), &req)
		equal(t, "fields", gjson.GetBytes(last(s).Body, "[generationConfig,tools,labels]").Raw, `["other",{"sort":"price"}]`)
	})
}

func TestNoCredentialInAnError(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		echo := "bad " + modeltest.Key + " gateway-token query-key"
		s := modeltest.New(t, modeltest.Sequence(
			say{Status: 401, Text: echo}, say{Status: 404, Text: strings.Repeat("x", 1980) + echo},
			say{Raw: "event: error\ndata: " + echo + "\n\n"}, say{Raw: "data: " + echo + "\n\n"}, say{Raw: echo}))
		c := at(s, d)
		c.BaseURL, c.Headers = c.BaseURL+"?key=query-key", header{"Gateway-Authorization": "Bearer gateway-token"}
		for _, kind := range []model.ErrorKind{model.Auth, model.Rejected, model.Transient, model.Transient, model.Rejected} {
			e, _ := failure(t, newModel(d, c), ask(), kind)
			if m := e.Error(); !strings.Contains(m, "[redacted]") || strings.Contains(m, "sk-") || strings.Contains(m, "-token") || strings.Contains(m, "-key") {
				t.Errorf("got %q", m)
			}
		}
	})
}

func TestRedirectsStayWithinTheOrigin(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		var strayed atomic.Bool
		elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { strayed.Store(true) }).BaseURL
		for _, status := range []int{301, 302, 307, 308} {
			for _, client := range []*http.Client{nil, {}} {
				c := serve(t, http.RedirectHandler(elsewhere, status).ServeHTTP)
				c.HTTPClient = client
				if e, _ := failure(t, newModel(d, c), ask(), model.Rejected); strayed.Load() || !strings.Contains(e.Message, elsewhere) {
					t.Fatalf("%d: followed %v, message %q", status, strayed.Load(), e.Message)
				}
			}
		}
		m := newModel(d, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", http.StatusPermanentRedirect)
				return
			}
			body, _ := io.ReadAll(r.Body)
			head, delta, tail := textStream(d, gjson.GetBytes(body, "@dig:description|0").Str)
			_, _ = io.WriteString(w, head+delta+tail)
		}))
		req := ask()
		equal(t, "the tool in the repeated body", step(t, m, &req).Message.Text(), "Runs.")
	})
}

func TestConnectionFailures(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		dropped := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		_, reply := failure(t, newModel(d, dropped), ask(), model.Transient)
		equal(t, "usage after the request went out", reply.Usage, nil)

		untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
		untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
		untrusted.StartTLS()
		m := newModel(d, model.Config{BaseURL: untrusted.URL})
		failure(t, m, ask(), model.Rejected)

		untrusted.Close()
		_, reply = failure(t, m, ask(), model.Transient)
		equal(t, "usage with no connection", reply.Usage, &model.Usage{})
	})
}
