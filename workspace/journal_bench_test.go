package workspace

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// repository commits that many files, twenty to a directory.
func (p *journalled) repository(files int) *journalled {
	for i := range files {
		dir := fmt.Sprintf("%s/p%d/q%d", p.root, i/1000, i/20)
		p.must(os.MkdirAll(dir, 0o755))
		p.must(os.WriteFile(fmt.Sprintf("%s/file%d.go", dir, i), []byte(strings.Repeat(fmt.Sprintln("// line", i), 50)), 0o644))
	}
	p.person("git init -q; git config gc.auto 0; git -c core.bigFileThreshold=1 add -A; " + commitAll)
	return p
}

// BenchmarkJournal's "bare" is a command with no journal, to compare "step" and "change" with.
func BenchmarkJournal(b *testing.B) {
	for _, files := range []int{10, 50_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			p := newJournalled(b).repository(files)
			b.Run("baseline", func(b *testing.B) {
				for b.Loop() {
					p.reopen()
					p.must(os.RemoveAll(p.dir))
					p.must(p.do(b.Context(), p.edge))
				}
				info, err := os.Stat(p.dir + "/log1")
				p.must(err)
				b.ReportMetric(float64(info.Size()+int64(len(p.stored()))), "disk-B")
			})
			b.Run("reopen", func(b *testing.B) {
				for b.Loop() {
					p.reopen()
					p.must(p.do(b.Context(), p.edge))
				}
			})
			p.run("true")
			n := 0
			for _, c := range []struct {
				name, script string
				in           Workspace
			}{{"bare", "echo %d", p.Local}, {"step", "echo %d", p.Journal}, {"change", "set -- p0/q$((%d %% 50))/*; echo >>${@:RANDOM%%20+1:1}", p.Journal}} {
				b.Run(c.name, func(b *testing.B) {
					for b.Loop() {
						n++
						_, err := c.in.Run(b.Context(), Command{Script: fmt.Sprintf(c.script, n%max(files/20, 1))}, Streams{})
						p.must(err)
					}
				})
			}
		})
	}
}
