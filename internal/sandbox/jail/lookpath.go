package jail

import (
	"path"
	"slices"
	"syscall"
)

const executable = 1 // access(2)'s X_OK

// LookPath finds the program that a shell in dir, with env, would run.
func LookPath(name, dir string, env []string) (string, error) {
	if slices.Contains([]byte(name), '/') {
		return name, nil
	}
	const prefix = "PATH="
	var search []byte
	for _, v := range env {
		if len(v) >= len(prefix) && v[:len(prefix)] == prefix {
			search = []byte(v[len(prefix):] + ":")
		}
	}
	for len(search) > 0 {
		end := slices.Index(search, ':')
		file := path.Join(string(search[:end]), name)
		search = search[end+1:]
		if !path.IsAbs(file) {
			file = path.Join(dir, file)
		}
		var st syscall.Stat_t
		if syscall.Stat(file, &st) == nil && st.Mode&syscall.S_IFMT == syscall.S_IFREG && syscall.Access(file, executable) == nil {
			return file, nil
		}
	}
	return "", syscall.ENOENT
}
