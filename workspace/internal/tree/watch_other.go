//go:build !linux

package tree

// watcher watches nothing here, so every look lists every directory.
type watcher struct{}

func newWatcher() *watcher        { return nil }
func (*watcher) add(*dir, int)    {}
func (*watcher) remove(*dir)      {}
func (*watcher) drain() (ok bool) { return true }
func (*watcher) close()           {}
