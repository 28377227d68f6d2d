package tree

import (
	"time"

	"golang.org/x/sys/unix"
)

// statOf hashes what shows that a file has changed. A directory's entries speak for themselves.
func statOf(st *unix.Stat_t) uint64 {
	fields := [...]uint64{st.Ino, uint64(st.Mode), uint64(st.Size), uint64(st.Mtim.Nano()), uint64(st.Ctim.Nano())}
	used := fields[:]
	if st.Mode&unix.S_IFMT == unix.S_IFDIR {
		used = fields[:2]
	}
	var h uint64
	for _, field := range used {
		h = (h ^ field) * 0x9e3779b97f4a7c15
		h ^= h >> 29
	}
	return h | 1
}

// racy reports whether a file could change again and keep its times, because the file system's clock is coarse.
func racy(st *unix.Stat_t, now time.Time) bool {
	tick := 20 * time.Millisecond
	if st.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	return now.UnixNano()-st.Ctim.Nano() < int64(tick)
}
