package heddle_test

import (
	"context"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
)

// reader reads 30 KB in each run, and passes each request to seen.
func reader(seen func(model.Request)) heddle.Agent {
	agent := heddle.Agent{Model: scripted.Func(func(_ context.Context, req model.Request) scripted.Turn {
		if seen(req); scripted.Replies(req)%2 == 0 {
			return scripted.Call("read", "{}")
		}
		return scripted.Say("ok")
	})}
	agent.Tools = append(agent.Tools, newTool("read", func(context.Context) (string, error) { return strings.Repeat("text ", 6000), nil }))
	return agent
}

func TestTrimChangesNothingThatWasSent(t *testing.T) {
	var last []model.Message
	var s *heddle.Session
	s = open(t, newPath(t), reader(func(req model.Request) {
		if len(last) > 0 && !reflect.DeepEqual(last, req.Messages[:len(last)]) {
			t.Error("a request does not extend the one before it")
		}
		last = req.Messages
		s.Trim()
	}))
	for range 3 {
		must(s.Ask(t.Context(), heddle.Text("go")))
		s.Trim()
	}
	want(t, "replies", []int{len(texts(s, record.KindReply))}, 6)
}

// BenchmarkIdleSession reports the resident memory of a session that has 600 KB of history, and has been trimmed.
func BenchmarkIdleSession(b *testing.B) {
	resident := func() float64 {
		debug.FreeOSMemory()
		statm, err := os.ReadFile("/proc/self/statm")
		if err != nil {
			b.Skip("resident memory is read from /proc")
		}
		var size, pages int
		must(fmt.Sscan(string(statm), &size, &pages))
		return float64(pages * os.Getpagesize())
	}
	idle := func() {
		s := open(b, newPath(b), reader(func(model.Request) {}))
		for range 20 {
			must(s.Ask(b.Context(), heddle.Text("go")))
		}
		s.Trim()
	}
	idle()
	before := resident()
	for b.Loop() {
		idle()
	}
	b.ReportMetric((resident()-before)/float64(b.N)/1024, "KB/session")
}
