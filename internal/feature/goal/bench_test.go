package goal

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/feature/advisor"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

// BenchmarkStep leaves out the advisor's reviews, which are not on main's path.
func BenchmarkStep(b *testing.B) {
	for _, with := range []string{"nothing", "unused", "both"} {
		b.Run(with, func(b *testing.B) {
			var steps atomic.Int64
			limits := func() record.Limits { return record.Limits{} }
			advice := advisor.Config{Limits: limits, Every: b.N + 2}
			if with == "both" {
				advice.Role = "advisor"
			}
			reviewer := advisor.New(advice)
			k := New(Config{Reviewer: advisor.New(advisor.Config{}), Limits: limits, Redact: strings.TrimSpace,
				Run: func(context.Context, workspace.Command) (_ workspace.Output, _ error) { return }})
			agent := heddle.Agent{
				Model: scripted.Func(func(context.Context, model.Request) scripted.Turn {
					if steps.Add(1) > int64(b.N) {
						return scripted.Say("Done.")
					}
					return scripted.Call("work", "{}")
				}),
				Tools: []tool.Tool{tool.Func("work", "Work.", func(context.Context, struct{}) (string, error) { return "ok", nil })},
			}
			if with != "nothing" {
				agent.Features = []heddle.Feature{k.Feature(), reviewer.Feature()}
			}
			s, err := heddle.Open(b.Context(), filepath.Join(b.TempDir(), "s.db"), agent)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			b.ResetTimer()
			if with == "both" {
				_, err = k.Set(Request{Aim: record.Aim{Objective: "done", Check: "true", Budget: 1 << 60}, Input: heddle.Text("Go.")}, s.Facts().Commit)
			} else {
				_, err = s.Prompt(heddle.Text("Go."))
			}
			_, waited := s.Run("main#1").Wait(b.Context())
			if b.StopTimer(); errors.Join(err, waited, s.Close()) != nil {
				b.Fatal(err, waited)
			}
		})
	}
}
