package launch

import "os"

// MaxLog is the size past which daemon.log starts again.
const MaxLog = 4 << 20

// Log writes to a detached daemon's standard error, and keeps that file bounded. It is
// emptied where it is, not renamed, because the runtime writes a crash to the same descriptor.
type Log struct{ File *os.File }

func (l Log) Write(p []byte) (int, error) {
	trim(l.File)
	return l.File.Write(p)
}

// trim empties a log that is too long, and returns its size.
func trim(log *os.File) int64 {
	info, err := log.Stat()
	if err != nil || info.Size() > MaxLog && log.Truncate(0) == nil {
		return 0
	}
	return info.Size()
}
