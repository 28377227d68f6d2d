// Package modeltest is a strict local stand-in for the model providers. One
// server speaks every dialect, refuses what the real services refuse, and
// answers the rest from a script. It shares no code with the clients it tests.
//
// Signed and encrypted reasoning is bound to its model and to all that preceded
// it, in every dialect that has any. That is stricter than OpenAI and Google are.
package modeltest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-agent/heddle/model"
)

// Key is the only API key that a Server accepts.
const Key = "sk-modeltest-0123456789"

// Server is a scripted provider on the loopback interface.
type Server struct {
	url     string
	mux     *http.ServeMux
	closing chan struct{}

	options

	mu         sync.Mutex
	script     Script
	requests   []*Request
	rejections []string
	reported   int // rejections that the test has asked for
	issued     issued
}

// New starts a server that lasts as long as the test. The test fails if the
// server rejected a request and [Server.Rejections] was not called afterwards.
func New(t testing.TB, script Script, opts ...Option) *Server {
	s := &Server{script: script, closing: make(chan struct{}), issued: issued{reasoning: map[string]string{}}}
	for _, set := range opts {
		set(&s.options)
	}
	s.mux = http.NewServeMux()
	for path, d := range map[string]dialect{
		"/v1/messages":          {Anthropic, checkAnthropic, renderAnthropic},
		"/v1/responses":         {Responses, checkResponses, renderResponses},
		"/v1/chat/completions":  {Chat, checkChat, renderChat},
		"/v1beta/models/{call}": {Gemini, checkGemini, renderGemini},
	} {
		s.mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) { s.serve(d, w, r) })
	}
	server := httptest.NewServer(s.mux)
	s.url = server.URL
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
		for _, reason := range s.rejections[s.reported:] {
			t.Errorf("modeltest rejected a request: %s", reason)
		}
	})
	return s
}

// BaseURL is what a client of the dialect is to be given.
func (s *Server) BaseURL(d Dialect) string {
	if d == Anthropic || d == Gemini {
		return s.url
	}
	return s.url + "/v1"
}

// Env lists the variables that point every dialect at the server, as NAME=value.
func (s *Server) Env() []string {
	return []string{
		"ANTHROPIC_API_KEY=" + Key, "ANTHROPIC_BASE_URL=" + s.BaseURL(Anthropic),
		"OPENAI_API_KEY=" + Key, "OPENAI_BASE_URL=" + s.BaseURL(Chat),
		"GEMINI_API_KEY=" + Key, "GOOGLE_GEMINI_BASE_URL=" + s.BaseURL(Gemini),
	}
}

// Requests returns the requests accepted so far.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Rejections returns the reason for each request that broke a provider's rules.
func (s *Server) Rejections() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reported = len(s.rejections)
	return slices.Clone(s.rejections)
}

type dialect struct {
	name   Dialect
	check  func(*checker)
	render func(answer) []string
}

// answer is a Reply with its blanks filled in.
type answer struct {
	Reply
	request *Request
	issued  *issued
}

// issued is what the server remembers of its own replies.
type issued struct {
	// reasoning maps the id of a call or item to the reasoning that must come back with it.
	reasoning map[string]string
	raw       []string
}

func (i *issued) inRaw(s string) bool {
	return s != "" && slices.ContainsFunc(i.raw, func(raw string) bool { return strings.Contains(raw, s) })
}

func (s *Server) serve(d dialect, w http.ResponseWriter, hr *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, max(hr.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(hr.Body); err != nil {
		return // the client has gone
	}
	reply, events := s.decide(d, &Request{Dialect: d.name, Body: body.Bytes(), Header: hr.Header, Peer: hr.RemoteAddr}, hr)
	w.Header().Set("Content-Type", "text/event-stream")
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
	}
	for name, value := range reply.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))

	send := func(events []string) { _, _ = io.WriteString(w, strings.Join(events, "")) } // the client may have gone
	wait := func(release <-chan struct{}) {
		w.(http.Flusher).Flush()
		select {
		case <-release:
			return
		case <-hr.Context().Done():
		case <-s.closing:
		}
		panic(http.ErrAbortHandler)
	}
	half := len(events) / 2
	send(events[:half])
	if reply.Hang != nil {
		wait(reply.Hang)
	}
	if reply.Cut {
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
	send(events[half:])
	if reply.Linger {
		wait(nil)
	}
}

// decide checks and records a request, and returns its reply and the reply's events.
func (s *Server) decide(d dialect, r *Request, hr *http.Request) (Reply, []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply, rejected := s.check(d, r, hr)
	if rejected {
		s.rejections = append(s.rejections, fmt.Sprintf("%s: %s", d.name, reply.Text))
	} else {
		r.Index = len(s.requests)
		reply = s.script(r)
		defer s.keep(r)
	}
	switch {
	case reply.Raw != "":
		s.issued.raw = append(s.issued.raw, reply.Raw)
		return reply, strings.SplitAfter(reply.Raw, "\n\n")
	case reply.Status != 0:
		return reply, []string{errorBody(d.name, reply)}
	}
	usage := &model.Usage{Input: 100, Output: 10}
	if s.window > 0 {
		usage = &model.Usage{Input: int64(r.Tokens), Output: int64(tokens(len(reply.Text) + len(reply.Reasoning) + callsSize(reply.Calls)))}
	}
	reply.Usage = cmp.Or(reply.Usage, usage)
	r.Usage = reply.Usage
	reply.Reasoning = strings.ToValidUTF8(reply.Reasoning, "\uFFFD") // sign what the client will see
	reply.Calls = slices.Clone(reply.Calls)
	for i := range reply.Calls {
		reply.Calls[i].ID = cmp.Or(reply.Calls[i].ID, callID(r, i))
	}
	return reply, d.render(answer{reply, r, &s.issued})
}

func (s *Server) keep(r *Request) {
	if s.forget {
		r = &Request{Index: r.Index, Dialect: r.Dialect, Model: strings.Clone(r.Model), Tokens: r.Tokens, Usage: r.Usage}
	}
	s.requests = append(s.requests, r)
}

func callID(r *Request, i int) string { return fmt.Sprintf("call_%d_%d", r.Index, i) }

func errorBody(d Dialect, r Reply) string {
	if d == Gemini {
		return geminiError(r)
	}
	kind := cmp.Or(map[int]string{
		401: "authentication_error", 402: "billing_error", 403: "permission_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error",
	}[r.Status], map[int]string{4: "invalid_request_error", 5: "api_error"}[r.Status/100])
	detail := object{"type": kind, "message": cmp.Or(r.Text, http.StatusText(r.Status), "Overloaded")}
	if d == Anthropic {
		return encode(object{"type": "error", "error": detail})
	}
	detail["param"], detail["code"] = nil, nil
	if r.Code != "" {
		detail["code"] = r.Code
	}
	return encode(object{"error": detail})
}
