package telemetry

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const logLimit = 16 << 20

// OpenLog returns a log of JSON lines, which needs no closing. It is nil if level
// is "off", or if neither level nor file is set. The level is "info" by default,
// and with no file, or "-", the lines go to stderr.
func OpenLog(level, file string, stderr io.Writer) (*slog.Logger, error) {
	if level == "off" || level == "" && file == "" {
		return nil, nil
	}
	var least slog.Level
	if least.UnmarshalText([]byte(cmp.Or(level, "info"))) != nil {
		return nil, fmt.Errorf("%q is not a log level; use debug, info, warn, error or off", level)
	}
	out := stderr
	if file != "" && file != "-" {
		out = logFile{file, logLimit}
		_, err := out.Write(nil)
		if err != nil {
			return nil, fmt.Errorf("open the log: %w; set another file in [log]", err)
		}
	}
	return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: least})), nil
}

// logFile is a file that becomes PATH.1 when it is full. It is opened for each
// line, so any number of processes can share it, and anyone may move or delete it.
type logFile struct {
	path  string
	limit int64
}

func (l logFile) Write(line []byte) (int, error) {
	if info, err := os.Stat(l.path); err != nil {
		_ = os.MkdirAll(filepath.Dir(l.path), 0o700) // opening says what is wrong
	} else if info.Size() >= l.limit {
		if err := l.rotate(); err != nil {
			return 0, err
		}
	}
	f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := f.Write(line)
	return n, errors.Join(err, f.Close())
}

func (l logFile) rotate() error {
	lock := flock.New(l.path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if info, err := os.Stat(l.path); err != nil || info.Size() < l.limit {
		return nil // another process has done it
	}
	return os.Rename(l.path, l.path+".1")
}
