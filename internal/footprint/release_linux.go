package footprint

import (
	"runtime"
	"syscall"
)

// These are jail.Marker and jail.JoinMarker. Importing them would put this package's init second.
const jailMarker, joinMarker = "HEDDLE_JAIL_INIT", "HEDDLE_JAIL_JOIN"

// A jail's own processes never reach main, and they last as long as the jail.
func init() {
	for _, marker := range []string{jailMarker, joinMarker} {
		if _, ok := syscall.Getenv(marker); ok {
			release()
		}
	}
}

// release ignores failures, which cost only memory.
func release() {
	code, _, _, _ := runtime.Caller(0)
	for _, m := range unchanged(parse(readMaps()), code) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, m.start, m.end-m.start, syscall.MADV_DONTNEED)
	}
}

// readMaps returns the start of the list, where the program's own mappings are.
// Each one read costs a walk of its pages, and a heap may have very many.
func readMaps() string {
	fd, err := syscall.Open("/proc/self/smaps", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	text := make([]byte, 4096)
	n, _ := syscall.Read(fd, text)
	return string(text[:max(n, 0)])
}
