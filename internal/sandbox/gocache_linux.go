package sandbox

import (
	"fmt"
	"os"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/heddle-agent/heddle/internal/sandbox/jail"
)

// layerGoBuilds lays Go's private build cache over the user's, so that the first
// build in a workspace is warm. Builds are large and worth keeping, so changes go
// to disk, in a directory that only one jail may use until it calls release.
func (l *layout) layerGoBuilds(r *rules, setup *jail.Setup) (release func()) {
	const slots = 4 // further sessions share a plain cache
	host := l.goBuilds()
	if l.Disabled || l.untrusted(host) {
		return func() {}
	}
	// The jail maps one user and group, and could not write over anyone else's files.
	var st unix.Stat_t
	if host = realPath(host); !r.showsAll(host) || unix.Stat(host, &st) != nil || int(st.Uid) != os.Geteuid() || int(st.Gid) != os.Getegid() {
		return func() {}
	}
	for slot := range slots {
		if l.apart {
			slot += slots // servers and hooks must not leave commands with a cold cache
		}
		name := fmt.Sprintf("/go-build-%d", slot)
		lock := flock.New(l.Private + name + ".lock")
		if free, _ := lock.TryLock(); free {
			cache := l.Private + cacheDir
			setup.Mounts = append(setup.Mounts, jail.Mount{Kind: jail.Layer, Target: cache + "/go-build", Source: host, Changes: cache + name})
			return func() { lock.Close() }
		}
	}
	return func() {}
}
