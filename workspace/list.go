package workspace

import (
	"context"
	"path"
	"sync"

	"github.com/heddle-agent/heddle/workspace/internal/walk"
)

// List names the files under the root that git does not ignore and the policy does not hide, and
// the directories that hold them, which end in "/". The names are relative, and in no order.
// It stops looking once it has about limit of them.
func (l *Local) List(ctx context.Context, limit int) (names []string, err error) {
	dir, err := l.openDirectory("")
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	admitted := map[string]bool{dir.path: true}
	var admit func(parent string) bool
	admit = func(parent string) bool {
		ok, known := admitted[parent]
		if !known {
			if ok = admit(path.Dir(parent)) && l.admits(dir, parent); ok {
				names = append(names, l.info.Rel(parent)+"/")
			}
			admitted[parent] = ok
		}
		return ok
	}
	_, err = l.walk(ctx, dir, func(string, string, bool) bool {
		mu.Lock()
		defer mu.Unlock()
		return len(names) >= limit
	}, func(f walk.File) error {
		parent, name := path.Dir(f.Path), l.info.Rel(f.Path)
		mu.Lock()
		defer mu.Unlock()
		if admit(parent) {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}
