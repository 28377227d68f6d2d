package sandbox

import (
	"fmt"
	"path/filepath"
)

// mountAdvice says how the user can open one resolved name, and no more than
// that. It never gives a setting that Open would refuse.
func (p *policy) mountAdvice(name string, write bool) string {
	if p.checkMount(name, write) != nil {
		return "It is too wide to mount; use a path inside it."
	}
	setting := mountSetting(name, write)
	advice := "The user can allow it with " + setting + "."
	if !exists(name) {
		advice = "It does not exist yet, so the user must create it before allowing it with " + setting + "."
	}
	if dir := filepath.Dir(name); write && !isDir(name) && isDir(dir) && p.view.at(dir).grant == readable && !holdsHome(dir, p.homes) {
		advice += " Renaming or removing it takes a mount of its directory."
	}
	return advice
}

func mountSetting(path string, write bool) string {
	if write {
		return fmt.Sprintf("[sandbox] mounts = [{ path = %q, write = true }]", path)
	}
	return fmt.Sprintf("[sandbox] mounts = [{ path = %q }]", path)
}
