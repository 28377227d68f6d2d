package sandbox

import (
	"os/exec"
	"testing"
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
