package sandbox

import (
	"os/exec"
	"runtime"
	"testing"

	"github.com/heddle-agent/heddle/record"
)

func BenchmarkOpen(b *testing.B) {
	f := outsideTmp(b).repo()
	for b.Loop() {
		_, err := Open(f.Config)
		f.must(err)
	}
}

func BenchmarkFirstCommand(b *testing.B) {
	f := outsideTmp(b).repo()
	for b.Loop() {
		f.run("true")
		f.reopen()
	}
}

func BenchmarkChecks(b *testing.B) {
	f := outsideTmp(b).repo()
	g := f.jail().guard
	for b.Loop() {
		_, err := g.begin()
		f.must(err)
		g.end(false)
	}
}

func BenchmarkCommand(b *testing.B) {
	f := outsideTmp(b).repo()
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			cmd := exec.Command("/bin/bash", "-c", "true")
			cmd.Env = f.Environ
			_, err := cmd.CombinedOutput()
			f.must(err)
		}
	})
	b.Run("jailed", func(b *testing.B) {
		s := f.jail()
		for b.Loop() {
			_, err := s.Run(b.Context(), Command{Argv: []string{"/bin/bash", "-c", "true"}})
			f.must(err)
		}
	})
}

// BenchmarkIdleSession reports the heap of a session that has run a command and rested.
func BenchmarkIdleSession(b *testing.B) {
	f := outsideTmp(b).repo()
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	before := heap()
	for b.Loop() {
		f.sandbox = nil
		f.run("true")
		f.await("it rests", f.sandbox.Rest)
	}
	b.ReportMetric((heap()-before)/float64(b.N), "B/session")
}

func BenchmarkRememberedRight(b *testing.B) {
	f := outsideTmp(b).repo()
	f.write("~/out/a", "")
	for name, rights := range map[string][]record.Right{"none": nil, "write": f.rights(record.RightWrite, "~/out")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f.runAs(Script{Text: "true", Rights: rights})
			}
		})
	}
}
