package heddle_test

import (
	"fmt"
	"testing"

	"github.com/heddle-agent/heddle"
)

// BenchmarkReopen opens a session and loads the window that its next request needs.
func BenchmarkReopen(b *testing.B) {
	for _, entries := range []int{1000, 100_000} {
		path := newPath(b)
		agent := stepper(entries / 2)
		agent.CompactAt = 27_000
		s := open(b, path, agent)
		must(s.Ask(b.Context(), heddle.Text("go")))
		tokens := must(s.Context()).Used
		s.Close()
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			for b.Loop() {
				s := must(heddle.Open(b.Context(), path, agent))
				must(s.Context())
				s.Close()
			}
			b.ReportMetric(float64(tokens), "tokens")
		})
	}
}
