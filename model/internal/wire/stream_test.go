package wire_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
)

func TestReplyAndItsPreview(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		usage := &model.Usage{Input: 1, CacheRead: 20, CacheWrite: 300, Output: 4000}
		if d == modeltest.Gemini { // it has no cache writes
			usage.CacheWrite = 0
		}
		m, _ := scripted(t, d, say{Reasoning: "Let me see.", Text: "Héllo \"🙂\"\n", Usage: usage,
			Calls: []modeltest.Call{{ID: "a", Name: "bash", Args: `{"c": "ls"}`}, {ID: "b", Name: "todo"}}})
		preview := map[model.PartKind]string{}
		reply, err := m.Generate(t.Context(), ask(), func(d model.Delta) { preview[d.Kind] += d.Text })
		equal(t, "error", err, nil)
		equal(t, "preview", preview, map[model.PartKind]string{model.PartReasoning: "Let me see.", model.PartText: reply.Message.Text()})
		equal(t, "text", reply.Message.Text(), "Héllo \"🙂\"\n")
		equal(t, "reasoning", reply.Message.Parts[0].Text, "Let me see.")
		equal(t, "calls", reply.Message.Calls(), []model.Call{{ID: "a", Name: "bash", Args: []byte(`{"c":"ls"}`)}, {ID: "b", Name: "todo", Args: []byte("{}")}})
		equal(t, "usage", reply.Usage, usage)
		equal(t, "stop", reply.Stop, model.StopEnd)
	})
}

func TestStopReasons(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		stops := []model.Stop{model.StopLength, model.StopRefusal}
		if d == modeltest.Anthropic {
			stops = append(stops, model.StopPause)
		}
		for _, stop := range stops {
			m, _ := scripted(t, d, say{Text: "So", Stop: stop})
			req := ask()
			equal(t, "stop", step(t, m, &req).Stop, stop)
		}
	})
}

func TestStreamsInEveryLegalForm(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		head, delta, tail := textStream(d, "ok")
		plain := head + delta + tail
		for name, raw := range map[string]string{
			"CRLF":           strings.ReplaceAll(plain, "\n", "\r\n"),
			"BOM":            "\uFEFF" + plain,
			"no space":       strings.ReplaceAll(plain, "data: ", "data:"),
			"comments":       strings.ReplaceAll(plain, "data: ", ": wait\n\nid: 1\n: more\ndata: "),
			"split data":     strings.ReplaceAll(plain, "data: {", "data: {\ndata: "),
			"unknown events": head + "event: novel\ndata: {\"type\":\"novel\"}\n\ndata:\n\n" + delta + tail,
			"no last break":  strings.TrimSpace(plain),
		} {
			m, _ := scripted(t, d, say{Raw: raw})
			req := ask()
			reply := step(t, m, &req)
			equal(t, name, reply.Message.Text()+" "+string(reply.Stop), "ok end")
		}
	})
}

func TestP2AnEarlyEndIsAFailedAttempt(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		const sentence = "Half a sentence and the rest."
		head, delta, tail := textStream(d, "Half a")
		endings := []say{
			{Text: sentence, Cut: true},
			{Raw: head + delta},
			{Raw: head + delta[:len(delta)-9]},
			{Raw: head + delta[:len(delta)-9] + "\n\n" + tail},
			{Raw: "\n"},
			{Raw: "data: [DONE]\n\n", Linger: true},
		}
		if d != modeltest.Chat { // where [DONE] is not the final event
			endings = append(endings, say{Raw: head + delta + "data: [DONE]\n\n", Linger: true})
		}
		for _, ending := range endings {
			m, s := scripted(t, d, ending, say{Text: sentence})
			req := ask()
			_, reply := failure(t, m, req, model.Transient)
			if reply.Usage != nil && reply.Usage.Input == 0 {
				t.Errorf("an attempt that may have been charged is reported as free: %+v", ending)
			}
			equal(t, "requests", len(s.Requests()), 1)
			equal(t, "the retry's text", step(t, m, &req).Message.Text(), sentence)
			equal(t, "the retry's body", last(s).Body, s.Requests()[0].Body)
		}
	})
}

func TestP2SilenceIsAFailedAttempt(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		midStream := at(modeltest.New(t, modeltest.Sequence(say{Text: "Half a sentence", Hang: make(chan struct{})})), d)
		beforeHeaders := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		})
		midStream.IdleTimeout, beforeHeaders.IdleTimeout = 50*time.Millisecond, 50*time.Millisecond
		for _, m := range []model.Model{newModel(d, midStream), newModel(d, beforeHeaders)} {
			if e, _ := failure(t, m, ask(), model.Transient); !strings.Contains(e.Message, "sent nothing for 50ms") {
				t.Errorf("message %q", e.Message)
			}
		}
	})
}

func TestP2TheFinalEventEndsTheRead(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		head, delta, tail := textStream(d, "ok")
		replies := []say{{Text: "ok", Linger: true}, {Raw: head + delta + tail + delta + "data: junk\n\n", Linger: true}}
		if d == modeltest.Chat {
			replies = append(replies, say{Raw: delta + "data: [DONE]\n", Linger: true}, say{Raw: delta + strings.TrimSuffix(tail, "data: [DONE]\n\n")})
		}
		m, _ := scripted(t, d, replies...)
		for range replies {
			req := ask()
			equal(t, "text", step(t, m, &req).Message.Text(), "ok")
		}
	})
}

func TestP3HugeLines(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		text := strings.Repeat("é123456", 1<<19)
		head, delta, tail := textStream(d, text)
		m, _ := scripted(t, d, say{Raw: head + delta + tail})
		req := ask()
		if got := step(t, m, &req).Message.Text(); got != text {
			t.Errorf("got %d bytes of %d", len(got), len(text))
		}
	})
}

func TestP3AReadErrorIsNotTheEnd(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		head, delta, tail := textStream(d, "ok")
		m := newModel(d, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "99999")
			_, _ = io.WriteString(w, head+delta+tail[:len(tail)-4])
		}))
		if e, _ := failure(t, m, ask(), model.Transient); !strings.Contains(e.Message, "broke off") {
			t.Errorf("message %q", e.Message)
		}
	})
}

func TestP3AnEndlessLineIsRefused(t *testing.T) {
	m := newModel(modeltest.Chat, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		piece := []byte(strings.Repeat("data: x", 1<<16))
		for err := error(nil); err == nil; {
			_, err = w.Write(piece)
		}
	}))
	failure(t, m, ask(), model.Rejected)
}

func TestP6ACutCallIsFlawedAndHistoryStillReplays(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		for _, c := range []struct {
			args string
			stop model.Stop
			flaw model.Flaw
		}{
			{`{"path":"a.go","content":"pack`, model.StopLength, model.FlawCut},
			{`{"path":"a.go","content":"pack`, model.StopEnd, model.FlawCut},
			{`{"path":"a.go"`, model.StopLength, model.FlawCut},
			{``, model.StopLength, model.FlawCut},
			{``, model.StopRefusal, model.FlawCut},
			{`{"path":a.go}`, model.StopEnd, model.FlawInvalid},
			{`{}`, model.StopLength, ""},
		} {
			m, s := scripted(t, d, say{Stop: c.stop, Calls: []modeltest.Call{{Name: "whole"}, {Name: "cut", Args: c.args}}}, say{Text: "ok"})
			req := ask()
			calls := step(t, m, &req, model.Text("result")).Message.Calls()
			equal(t, "flaws of "+c.args, []model.Flaw{calls[0].Flaw, calls[1].Flaw}, []model.Flaw{"", c.flaw})
			step(t, m, &req)
			equal(t, "replayed arguments", last(s).Turns[1].Calls[1].Args, "{}")
		}
	})
}

func TestCancellationIsTheContextsError(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		m, _ := scripted(t, d, say{Text: "Half a sentence", Hang: make(chan struct{})})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for range 2 { // in the stream, and before the request
			if _, err := m.Generate(ctx, ask(), func(model.Delta) { cancel() }); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestStepsShareAConnection(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		s := modeltest.New(t, func(*modeltest.Request) say { return say{Text: "ok"} })
		c := at(s, d)
		// With room for one connection, a step waits for the last one's to be kept or closed.
		c.HTTPClient = &http.Client{Transport: &http.Transport{MaxConnsPerHost: 1}}
		m := newModel(d, c)
		for range 20 {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := m.Generate(ctx, ask(), nil)
			cancel()
			equal(t, "error", err, nil)
			equal(t, "connection", last(s).Peer, s.Requests()[0].Peer)
		}
	})
}
