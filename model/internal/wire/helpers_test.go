package wire_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/anthropic"
	"github.com/heddle-agent/heddle/model/gemini"
	"github.com/heddle-agent/heddle/model/openai"
)

// These tests drive the real dialects, as what this package promises must hold in each.

type (
	dialect = modeltest.Dialect
	say     = modeltest.Reply
)

// failer is the part of a test that rapid's T has too.
type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func eachDialect(t *testing.T, test func(*testing.T, dialect)) {
	for _, d := range modeltest.Dialects() {
		t.Run(string(d), func(t *testing.T) { test(t, d) })
	}
}

func newModel(d dialect, c model.Config) model.Model {
	if c.Model == "" {
		c.Model = "m"
	}
	if c.Getenv == nil {
		c.Getenv = func(string) string { return "" }
	}
	switch d {
	case modeltest.Anthropic:
		return anthropic.New(c)
	case modeltest.Gemini:
		return gemini.New(c)
	case modeltest.Responses:
		return openai.New(c)
	}
	return openai.NewChat(c)
}

func at(s *modeltest.Server, d dialect) model.Config {
	return model.Config{APIKey: modeltest.Key, BaseURL: s.BaseURL(d)}
}

func scripted(t testing.TB, d dialect, replies ...say) (model.Model, *modeltest.Server) {
	s := modeltest.New(t, modeltest.Sequence(replies...))
	return newModel(d, at(s, d)), s
}

// serve is for what a well-behaved server never does.
func serve(t testing.TB, h http.HandlerFunc) model.Config {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return model.Config{APIKey: modeltest.Key, BaseURL: s.URL}
}

func user(text string) model.Message {
	return model.Message{Role: model.User, Parts: []model.Part{model.Text(text)}}
}

func picture() model.Part {
	return model.Part{Kind: model.PartImage, Image: &model.Image{MediaType: "image/png", Data: []byte("\x89PNG")}}
}

func ask() model.Request {
	return model.Request{
		System: "Be <brief> & kind.", Messages: []model.Message{user("hi")}, CacheKey: "key", Memo: new(model.Memo),
		Tools: []model.ToolSpec{{Name: "bash", Description: "Runs.", Schema: []byte(`{"type":"object", "properties":{"c":{"description":"a<b"}}}`)}},
	}
}

// step makes a request, and appends the reply and a result for each call.
func step(t failer, m model.Model, req *model.Request, result ...model.Part) model.Reply {
	t.Helper()
	reply, err := m.Generate(context.Background(), *req, nil)
	if err != nil {
		t.Fatalf("Generate: %v", err)
	}
	req.Messages = append(req.Messages, reply.Message)
	for _, c := range reply.Message.Calls() {
		req.Messages = append(req.Messages, model.Message{Role: model.Tool, CallID: c.ID, ToolName: c.Name, Parts: result})
	}
	return reply
}

// restarted is req as a new process would have it.
func restarted(t failer, req model.Request) (out model.Request) {
	t.Helper()
	req.Memo = nil
	stored, err := json.Marshal(req)
	if err = errors.Join(err, json.Unmarshal(stored, &out)); err != nil {
		t.Fatalf("storing the request: %v", err)
	}
	out.Memo = new(model.Memo)
	return out
}

func failure(t *testing.T, m model.Model, req model.Request, want model.ErrorKind) (model.Error, model.Reply) {
	t.Helper()
	reply, err := m.Generate(t.Context(), req, nil)
	e, ok := errors.AsType[*model.Error](err)
	if !ok || e.Kind != want || len(reply.Message.Parts) > 0 {
		t.Fatalf("got %#v and parts %v, want a failure of kind %s", err, reply.Message.Parts, want)
	}
	return *e, reply
}

func equal[T any](t failer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func last(s *modeltest.Server) *modeltest.Request {
	requests := s.Requests()
	return requests[len(requests)-1]
}

// textStream is the events of a reply that is only text, which needs no escapes.
func textStream(d dialect, text string) (head, delta, tail string) {
	data := func(events ...string) (s string) {
		for _, e := range events {
			s += "data: " + e + "\n\n"
		}
		return s
	}
	switch d {
	case modeltest.Anthropic:
		return data(`{"type":"message_start","message":{"usage":{"input_tokens":5}}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`),
			"event: content_block_delta\n" + data(fmt.Sprintf(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"%s"}}`, text)),
			data(`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"novel"}}`, `{"type":"message_stop"}`)
	case modeltest.Gemini:
		return data(`{"usageMetadata":{"promptTokenCount":5}}`),
			data(fmt.Sprintf(`{"candidates":[{"content":{"parts":[{"text":"%s"}],"role":"model"},"index":0}],"modelVersion":"m","responseId":"0123456789"}`, text)),
			data(`{"candidates":[{"finishReason":"NOVEL"}]}`)
	case modeltest.Responses:
		return data(`{"type":"response.output_item.added","output_index":0,"item":{"type":"message","content":[]}}`),
			"event: response.output_text.delta\n" + data(fmt.Sprintf(`{"type":"response.output_text.delta","content_index":0,"delta":"%s","item_id":"msg_0123456789","output_index":0,"sequence_number":7}`, text)),
			data(`{"type":"response.completed","response":{"status":"completed"}}`)
	}
	return data(`{"choices":[]}`),
		data(fmt.Sprintf(`{"id":"chatcmpl-0123456789","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":{"content":"%s"},"finish_reason":null}]}`, text)),
		data(`{"choices":[{"delta":{},"finish_reason":"novel"}]}`, "[DONE]")
}
