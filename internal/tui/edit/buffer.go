// Package edit is text under a caret: readline's keys, undo, and wrapping into terminal cells.
//
// It stands in for bubbles' textarea, which turns tabs into spaces, drops lines past its limit and has no undo.
package edit

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	// foldMark stands in the text for a long insertion, which is kept aside so that no key has to copy or wrap it.
	// Every real CR has become LF by then.
	foldMark = "\r"
	// An insertion is folded when it is longer than minFold and would take the text past maxUnfolded.
	minFold     = 256
	maxUnfolded = 32 << 10

	maxUndo = 200
)

// Buffer is text being edited. The zero value is empty and ready. Offsets are bytes of [Buffer.Shown].
type Buffer struct {
	// Sigil, when the text starts with it, is left for the caller to draw, and the caret stays after it.
	Sigil string

	state
	undo   []state
	typing bool // the last change was a typed character, which the next joins in one step of undo
	killed string

	width  int
	method ansi.Method
	rows   []row // nil when stale
	goal   int   // one more than the column that a run of vertical moves aims for
}

type state struct {
	text  string
	folds []fold // one for each foldMark, in order
	caret int
}

type fold struct{ text, label string }

// Value is the whole text.
func (b *Buffer) Value() string { return b.expand(0, len(b.text)) }

// Shown is the text with one white-space character in place of each long insertion.
func (b *Buffer) Shown() string { return b.text }

// Caret is where the next character goes.
func (b *Buffer) Caret() int { return b.caret }

// HasSigil reports whether the text starts with the sigil.
func (b *Buffer) HasSigil() bool { return b.floor() > 0 }

// Set replaces all of the text.
func (b *Buffer) Set(text string) { b.Replace(0, len(b.text), text) }

// Reset replaces all of the text and forgets what could be undone.
func (b *Buffer) Reset(text string) {
	b.Set(text)
	b.undo = nil
}

// Insert adds text at the caret.
func (b *Buffer) Insert(text string) { b.Replace(b.caret, b.caret, text) }

// Replace puts text in place of a range, as one step of undo, and leaves the caret after it.
// Line endings become LF. All else is kept, controls included: they are made harmless when drawn.
func (b *Buffer) Replace(from, to int, text string) {
	if from == to && text == "" {
		return
	}
	b.undo = append(b.undo[max(0, len(b.undo)-maxUndo+1):], b.state)
	b.splice(from, to, text)
}

func (b *Buffer) splice(from, to int, text string) {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	text = strings.ToValidUTF8(text, "\ufffd")
	var added []fold
	if len(text) > minFold && len(b.text)-(to-from)+len(text) > maxUnfolded {
		// A sigil changes what the text means, so no fold may hide one.
		rest := strings.TrimPrefix(text, b.Sigil)
		added, text = []fold{{rest, foldLabel(rest)}}, text[:len(text)-len(rest)]+foldMark
	}
	b.folds = slices.Concat(b.folds[:b.foldsBefore(from)], added, b.folds[b.foldsBefore(to):])
	b.text, b.rows = b.text[:from]+text+b.text[to:], nil
	b.moveTo(from + len(text))
}

func (b *Buffer) moveTo(offset int) {
	b.caret, b.typing, b.goal = max(offset, b.floor()), false, 0
}

func (b *Buffer) floor() int {
	if strings.HasPrefix(b.text, b.Sigil) {
		return len(b.Sigil)
	}
	return 0
}

func (b *Buffer) foldsBefore(offset int) int { return strings.Count(b.text[:offset], foldMark) }

func (b *Buffer) expand(from, to int) string {
	var parts []string
	first := b.foldsBefore(from)
	for i, part := range strings.Split(b.text[from:to], foldMark) {
		if i > 0 {
			parts = append(parts, b.folds[first+i-1].text)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "")
}
