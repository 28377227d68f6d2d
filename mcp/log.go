package mcp

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/heddle-agent/heddle/internal/clip"
)

// Sizes in bytes: of a line, of a log before it starts afresh, and of the end of it that an error quotes.
const maxLine, maxLog, maxTail = 64 << 10, 1 << 20, 400

// log takes what a program prints that is not a message. Its file is a courtesy, so no error in writing it counts.
type log struct {
	server *server

	mu   sync.Mutex
	file *os.File
	size int64
	tail []byte
}

func (s *server) logPath() string { return filepath.Join(s.set.config.Logs, s.label+".log") }

// logged returns the server's log, if it has one.
func (s *server) logged() string {
	if _, err := os.Stat(s.logPath()); s.set.config.Logs == "" || err != nil {
		return ""
	}
	return s.logPath()
}

func (g *log) drain(stream io.ReadCloser) {
	defer stream.Close()
	for lines := bufio.NewReaderSize(stream, maxLine); ; {
		line, err := lines.ReadSlice('\n')
		if g.add(line); err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

func (g *log) add(line []byte) {
	config := g.server.set.config
	text := strings.TrimRight(clip.Clean(clip.Prefix([]byte(config.Redact(string(line))), maxLine)), " \t\n")
	if text == "" {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tail = clip.Suffix(append(g.tail, text+"\n"...), maxTail)
	if g.file == nil && config.Logs != "" && os.MkdirAll(config.Logs, 0o700) == nil {
		g.file, _ = os.OpenFile(g.server.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		g.size, _ = g.file.Seek(0, io.SeekEnd)
	}
	if g.size > maxLog && g.file.Truncate(0) == nil {
		g.size = 0
	}
	n, _ := g.file.WriteString(text + "\n")
	g.size += int64(n)
}

func (g *log) last() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return clip.Line(string(g.tail))
}

func (g *log) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.file.Close()
}
