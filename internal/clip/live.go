package clip

import (
	"bytes"
	"time"
)

const (
	liveWindow = 100 * time.Millisecond
	liveBytes  = 64 << 10 // in each window; nobody reads faster
	maxEscape  = 256
)

// Live is a writer that passes output on as clean text while it is written.
// It skips most of a flood, so that a watcher never slows a command.
type Live struct {
	Show func(text string)

	held    []byte // the start of a character, an escape or a CRLF
	started time.Time
	shown   int
}

func (l *Live) Write(p []byte) (int, error) {
	if now := time.Now(); now.Sub(l.started) >= liveWindow {
		l.started, l.shown = now, 0
	}
	if l.shown > liveBytes {
		return len(p), nil
	}
	b := append(l.held, p[:min(len(p), liveBytes-l.shown)]...)
	ready := Complete(b)
	text := Clean(ready)
	l.held = append(l.held[:0], b[len(ready):]...)
	if l.shown += len(p); l.shown > liveBytes {
		text, l.held = text+"\n[…]\n", nil
	}
	if text != "" {
		l.Show(text)
	}
	return len(p), nil
}

// Complete drops from the end of b what the next write may finish.
func Complete(b []byte) []byte {
	line := max(bytes.LastIndexByte(b, '\n')+1, len(b)-maxEscape)
	if bytes.IndexByte(b[line:], '\x1b') >= 0 {
		if done := escapes.FindAllIndex(b[line:], -1); done != nil {
			line += done[len(done)-1][1]
		}
		if i := bytes.IndexByte(b[line:], '\x1b'); i >= 0 {
			return b[:line+i]
		}
	}
	return bytes.TrimSuffix(wholeRunes(b), []byte{'\r'})
}
