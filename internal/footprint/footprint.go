// Package footprint gives back the pages of the program's file that only its
// start-up needed. The runtime reads every type, each linked library runs its
// init, and Linux maps at least 64 KiB around each byte that they touch.
//
// It may import only what the jail's package does, so that it is initialised first.
package footprint

import "time"

// StartUp is how long a process takes to do all that it does only once.
const StartUp = time.Second

// Shed gives back what has been touched, once the first request should have left
// and again as start-up ends. It does not wait. A page that is needed again comes from the kernel's cache.
func Shed() {
	for _, delay := range []time.Duration{StartUp / 40, StartUp / 10, StartUp} {
		time.AfterFunc(delay, release)
	}
}
