package bedrock_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
)

// eitherWay runs a test with the process's bearer key, which the SDK prefers to all else, and without it.
func eitherWay(t *testing.T, test func(*testing.T)) {
	for _, key := range []string{"daemon-key", ""} {
		t.Run("process key "+key, func(t *testing.T) {
			t.Setenv("AWS_BEARER_TOKEN_BEDROCK", key)
			test(t)
		})
	}
}

func TestC2NothingOfTheProcessIsSent(t *testing.T) {
	t.Setenv("ANTHROPIC_BEDROCK_BASE_URL", "https://daemon.test")
	t.Setenv("ANTHROPIC_API_KEY", "daemon-key")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Whose: daemon")
	eitherWay(t, func(t *testing.T) {
		const gateway = "https://gateway.test/a%2Fb"
		for want, config := range map[string]model.Config{
			"bedrock-runtime.us-west-2.amazonaws.com/model/ <AWS4-HMAC-SHA256 Credential=ENV/": {},
			"bedrock-runtime.us-west-2.amazonaws.com/model/ <Bearer own>":                      {APIKey: "own"},
			"gateway.test/a%2Fb/model/ <>":                                                     {BaseURL: gateway},
			"gateway.test/a%2Fb/model/ <Basic dTpw>":                                           {BaseURL: "https://u:p@gateway.test/a%2Fb"},
			"gateway.test/a%2Fb/model/ <Own>": {BaseURL: gateway, Authorize: func(r *http.Request) error {
				r.Header.Set("Authorization", "Own")
				return nil
			}},
		} {
			var asked atomic.Value
			_ = modeltest.RunErrand(t, newModel(t, config, keys("secret-ENV"), func(_ http.ResponseWriter, r *http.Request) {
				above, _, _ := strings.Cut(r.RequestURI, "arn:")
				asked.Store(fmt.Sprintf("%s%s <%s> %v", r.Host, above, r.Header.Get("Authorization"), r.Header))
			}))
			if got := fmt.Sprint(asked.Load()); !strings.HasPrefix(got, want) || strings.Contains(strings.ToLower(got), "daemon") {
				t.Errorf("asked %s, want %s", got, want)
			}
		}
	})
}

func TestAuthorizeSeesTheRequestAsItIsSent(t *testing.T) {
	var signed, arrived atomic.Value
	note := func(to *atomic.Value, path string, body io.Reader) {
		text, _ := io.ReadAll(body)
		to.Store(path + string(text))
	}
	config := model.Config{Authorize: func(r *http.Request) error {
		body, err := r.GetBody()
		note(&signed, r.URL.Path, body)
		return err
	}}
	_ = modeltest.RunErrand(t, newModel(t, config, nil, func(_ http.ResponseWriter, r *http.Request) { note(&arrived, r.URL.Path, r.Body) }))
	if signed.Load() != arrived.Load() || !strings.Contains(fmt.Sprint(signed.Load()), "bedrock-2023-05-31") {
		t.Errorf("signed %s, and sent %s", signed.Load(), arrived.Load())
	}
}

func TestAFailureIsTriedOnce(t *testing.T) {
	var tries atomic.Int32
	e := modeltest.RunErrand(t, newModel(t, model.Config{}, keys("secret-ENV"), func(w http.ResponseWriter, _ *http.Request) {
		tries.Add(1)
		http.Error(w, "busy", http.StatusServiceUnavailable)
	}))
	if e == nil || e.Kind != model.Transient || e.Status != http.StatusServiceUnavailable || tries.Load() != 1 {
		t.Errorf("got %#v after %d tries", e, tries.Load())
	}
}

func TestAnEndlessFrameIsGivenUp(t *testing.T) {
	const enough = 256 << 20
	var sent atomic.Int64
	e := modeltest.RunErrand(t, newModel(t, model.Config{APIKey: "bedrock-key"}, nil, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		prelude := binary.BigEndian.AppendUint64(nil, 1<<30<<32) // a gigabyte, and no headers
		_, err := w.Write(binary.BigEndian.AppendUint32(prelude, crc32.ChecksumIEEE(prelude)))
		for filler := bytes.Repeat([]byte("x"), 1<<20); err == nil && sent.Add(1<<20) < enough; {
			_, err = w.Write(filler)
		}
	}))
	if e == nil || e.Kind != model.Transient || sent.Load() >= enough {
		t.Errorf("got %#v after %d bytes", e, sent.Load())
	}
}
