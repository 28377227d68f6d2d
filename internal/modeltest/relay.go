package modeltest

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/heddle-agent/heddle/model"
)

// Relay answers a body as if it had come, with the right key, to the dialect's
// own endpoint. With it a test plays a cloud or a gateway that stands in front.
// The id is for Gemini, whose bodies do not name their model.
func (s *Server) Relay(w http.ResponseWriter, d Dialect, id string, body []byte) {
	r := httptest.NewRequest(http.MethodPost, map[Dialect]string{
		Anthropic: "/v1/messages", Responses: "/v1/responses", Chat: "/v1/chat/completions",
		Gemini: "/v1beta/models/" + id + ":streamGenerateContent?alt=sse",
	}[d], bytes.NewReader(body))
	r.Header = http.Header{
		"Authorization": {"Bearer " + Key}, "X-Api-Key": {Key}, "X-Goog-Api-Key": {Key},
		"Anthropic-Version": {"2023-06-01"}, "Content-Type": {"application/json"},
	}
	s.mux.ServeHTTP(w, r)
}

// Anywhere returns a client whose every request, whatever its URL, goes to h on
// the loopback interface. It lets a test see what a default address is sent.
func Anywhere(t testing.TB, h http.HandlerFunc) *http.Client {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}
	return &http.Client{Transport: &http.Transport{DialContext: dial, DialTLSContext: dial}}
}

// Getenv looks only in vars.
func Getenv(vars map[string]string) func(string) string {
	return func(name string) string { return vars[name] }
}

// Errand is a script that reasons and calls a tool, and then says "Done.".
func Errand(r *Request) Reply {
	if r.Step() == 0 {
		return Reply{Reasoning: "Look first.", Calls: []Call{{Name: "bash", Args: `{"command":"ls"}`}}}
	}
	return Reply{Text: "Done."}
}

// RunErrand takes m through [Errand], and returns its first failure.
func RunErrand(t testing.TB, m model.Model) *model.Error {
	t.Helper()
	req := model.Request{
		System: "Be brief.", Tools: []model.ToolSpec{{Name: "bash"}}, Memo: new(model.Memo),
		Messages: []model.Message{{Role: model.User, Parts: []model.Part{model.Text("Go.")}}},
	}
	for _, want := range []string{"", "Done."} {
		reply, err := m.Generate(t.Context(), req, nil)
		if e, ok := errors.AsType[*model.Error](err); ok {
			return e
		}
		if err != nil || reply.Message.Text() != want || reply.Usage == nil {
			t.Fatalf("got %+v and %v, want the text %q with usage", reply, err, want)
		}
		req.Messages = append(req.Messages, reply.Message, model.Message{Role: model.Tool})
	}
	return nil
}
