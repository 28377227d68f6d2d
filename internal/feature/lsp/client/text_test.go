package client

import (
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

func TestPositionsCountUTF16WhateverEndsALine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{"a", "é", "→", "😀", "\t", "\r.", "\n", "\r\n"})).Draw(t, "pieces")
		text := NewText(strings.Join(pieces, ""))
		var want Position
		offset := 0
		for _, piece := range append(pieces, "") {
			if got := text.Position(offset); got != want || text.Offset(got) != offset {
				t.Fatalf("offset %d is at %v, and back at %d; want %v", offset, got, text.Offset(got), want)
			}
			if want.Character += len(utf16.Encode([]rune(piece))); strings.HasSuffix(piece, "\n") {
				if end := text.Offset(Position{want.Line, 1 << 30}); end != offset {
					t.Fatalf("line %d ends at %d; want %d", want.Line, end, offset)
				}
				want = Position{Line: want.Line + 1}
			}
			offset += len(piece)
		}
	})
}
