package wire_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
)

// canned answers every request alike, at as little cost as a real socket allows.
func canned(b *testing.B, d dialect, deltas int) model.Model {
	head, delta, tail := textStream(d, "word ")
	body := []byte(head + strings.Repeat(delta, deltas) + tail)
	return newModel(d, serve(b, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = w.Write(body)
	}))
}

func BenchmarkStepAt1MB(b *testing.B) {
	for _, d := range modeltest.Dialects() {
		b.Run(string(d), func(b *testing.B) {
			m, req := canned(b, d, 1), ask()
			grow := func(output string) {
				call := model.NewCall("call", "bash", `{"c":"ls"}`, false)
				req.Messages = append(req.Messages,
					model.Message{Role: model.Assistant, Parts: []model.Part{{Kind: model.PartCall, Call: &call}}},
					model.Message{Role: model.Tool, Parts: []model.Part{model.Text(output)}})
				if _, err := m.Generate(b.Context(), req, nil); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if i%200 == 0 { // start again before the context outgrows its name
					b.StopTimer()
					req = ask()
					for range 250 {
						grow(strings.Repeat("a line of \"output\"\n", 180))
					}
					b.StartTimer()
				}
				grow("ok")
			}
		})
	}
}

func BenchmarkStreamOf50000Deltas(b *testing.B) {
	for _, d := range modeltest.Dialects() {
		b.Run(string(d), func(b *testing.B) {
			m := canned(b, d, 50000)
			b.ReportAllocs()
			for b.Loop() {
				req := ask()
				equal(b, "length", len(step(b, m, &req).Message.Text()), 250000)
			}
		})
	}
}

// BenchmarkStrictServer shows that checking a request costs in step with its size.
func BenchmarkStrictServer(b *testing.B) {
	for _, d := range modeltest.Dialects() {
		for _, steps := range []int{100, 400} {
			b.Run(fmt.Sprint(d, "/", steps), func(b *testing.B) {
				s := modeltest.New(b, func(*modeltest.Request) say { return thinkAndCall() }, modeltest.Forget(), modeltest.Window(1<<20))
				m, req := newModel(d, at(s, d)), ask()
				for range steps {
					step(b, m, &req, model.Text(strings.Repeat("output\n", 30)))
				}
				for b.Loop() {
					if _, err := m.Generate(b.Context(), req, nil); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
