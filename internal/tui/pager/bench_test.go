package pager

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/record"
)

func BenchmarkFrame(b *testing.B) {
	for _, blocks := range []int{100, 10_000} {
		b.Run(fmt.Sprint(blocks, "blocks"), func(b *testing.B) {
			s := open(120, 50)
			for range blocks / 2 {
				s.say(record.KindInput, "Why?")
				s.say(record.KindReply, "Because of **this**:\n\n- one\n- two")
			}
			for b.Loop() {
				s.View()
			}
		})
	}
}

type shape struct{ name, start, unit string }

func shapes() []shape {
	return []shape{
		{"prose", "", "Some **words** that make up a short paragraph.\n\n"},
		{"line", "", "words with no end "},
		{"fence", "```go\n", "\tx := call(1, \"two\") // three\n"},
		{"list", "- top\n", "  - an item with `code`\n"},
		{"table", "| a | b |\n|---|---|\n", "| one cell | another |\n"},
	}
}

func (s shape) text(size int) string { return s.start + strings.Repeat(s.unit, size/len(s.unit)) }

// BenchmarkStream is a delta and a frame. Each reply grows by 8 KB and starts again, so that it stays near its size.
func BenchmarkStream(b *testing.B) {
	for _, shape := range shapes() {
		for _, size := range []int{1 << 10, 1 << 20} {
			b.Run(fmt.Sprint(shape.name, "/", size>>10, "KB"), func(b *testing.B) {
				var s *session
				rest := ""
				for b.Loop() {
					if len(rest) < 8 {
						b.StopTimer()
						s, rest = open(120, 50), strings.Repeat(shape.unit, 8<<10/len(shape.unit))
						s.stream(shape.text(size))
						s.View()
						b.StartTimer()
					}
					s.stream(rest[:8])
					rest = rest[8:]
					s.View()
				}
			})
		}
	}
}

// BenchmarkLarge is the first sight of a 1 MB reply, and a resize on it.
func BenchmarkLarge(b *testing.B) {
	for _, shape := range shapes() {
		s := open(120, 50)
		s.say(record.KindReply, shape.text(1<<20))
		b.Run(shape.name+"/first", func(b *testing.B) {
			for b.Loop() {
				s.cache = newCache()
				s.View()
			}
		})
		b.Run(shape.name+"/resize", func(b *testing.B) {
			s.Scroll(-500)
			for b.Loop() {
				s.SetSize(200-s.width, 50)
				s.View()
			}
		})
	}
}
