package edit

import (
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
)

// Name is a key's name, as "ctrl+a", or nothing for one that types: an input method may send the word "enter".
func Name(key tea.KeyPressMsg) string {
	if key.Text != "" {
		return ""
	}
	return key.Keystroke()
}

// Key applies a key that types, deletes or moves within a line. It ignores any other.
func (b *Buffer) Key(key tea.KeyPressMsg) {
	switch Name(key) {
	case "":
		b.typeText(key.Text)
	case "left", "ctrl+b":
		b.moveTo(b.previous())
	case "right", "ctrl+f":
		b.moveTo(b.next())
	case "alt+left", "ctrl+left", "alt+b":
		b.moveTo(b.wordStart(inWord))
	case "alt+right", "ctrl+right", "alt+f":
		b.moveTo(b.wordEnd())
	case "home", "ctrl+a":
		b.moveTo(b.lineStart(b.caret))
	case "end", "ctrl+e":
		b.moveTo(b.lineEnd())
	case "ctrl+home", "alt+<":
		b.moveTo(0)
	case "ctrl+end", "alt+>":
		b.moveTo(len(b.text))
	case "backspace", "shift+backspace", "ctrl+h":
		b.Replace(b.previous(), b.caret, "")
	case "delete", "ctrl+d":
		b.Replace(b.caret, b.next(), "")
	case "ctrl+w":
		b.kill(b.wordStart(func(r rune) bool { return !unicode.IsSpace(r) }), b.caret)
	case "alt+backspace", "ctrl+backspace":
		b.kill(b.wordStart(inWord), b.caret)
	case "alt+d", "alt+delete", "ctrl+delete":
		b.kill(b.caret, b.wordEnd())
	case "ctrl+u":
		b.kill(min(b.lineStart(b.caret), b.previous()), b.caret)
	case "ctrl+k":
		b.kill(b.caret, max(b.lineEnd(), b.next()))
	case "ctrl+y":
		b.Insert(b.killed)
	case "ctrl+_", "ctrl+-", "ctrl+shift+-", "ctrl+/", "ctrl+z":
		b.takeBack()
	}
}

func (b *Buffer) typeText(text string) {
	if b.typing && text != " " {
		b.splice(b.caret, b.caret, text)
	} else {
		b.Insert(text)
	}
	b.typing = true
}

func (b *Buffer) kill(from, to int) {
	if from < to {
		b.killed = b.expand(from, to)
		b.Replace(from, to, "")
	}
}

func (b *Buffer) takeBack() {
	if last := len(b.undo) - 1; last >= 0 {
		b.state, b.undo, b.rows = b.undo[last], b.undo[:last], nil
		b.moveTo(b.caret)
	}
}

func (b *Buffer) lineStart(offset int) int { return strings.LastIndexByte(b.text[:offset], '\n') + 1 }

func (b *Buffer) lineEnd() int {
	line, _, _ := strings.Cut(b.text[b.caret:], "\n")
	return b.caret + len(line)
}

// around returns the bounds of the character that holds the byte at offset.
func (b *Buffer) around(offset int) (from, to int) {
	if offset < 0 || offset >= len(b.text) {
		offset = max(offset, 0)
		return offset, offset
	}
	for to = b.lineStart(offset); to <= offset; {
		from, to = to, to+len(Cluster(b.text[to:]))
	}
	return from, to
}

func (b *Buffer) previous() int {
	from, _ := b.around(b.caret - 1)
	return from
}

func (b *Buffer) next() int {
	_, to := b.around(b.caret)
	return to
}

func inWord(r rune) bool { return r == '_' || unicode.In(r, unicode.L, unicode.N, unicode.M) }

// betweenWords stops at a fold, so that deleting a word does not take a long paste with it.
func betweenWords(in func(rune) bool) func(rune) bool {
	return func(r rune) bool { return !in(r) && string(r) != foldMark }
}

func (b *Buffer) wordStart(in func(rune) bool) int {
	before := strings.TrimRightFunc(strings.TrimRightFunc(b.text[:b.caret], betweenWords(in)), in)
	from, _ := b.around(min(len(before), b.caret-1))
	return from
}

func (b *Buffer) wordEnd() int {
	after := strings.TrimLeftFunc(strings.TrimLeftFunc(b.text[b.caret:], betweenWords(inWord)), inWord)
	_, to := b.around(max(len(b.text)-len(after)-1, b.caret))
	return to
}
