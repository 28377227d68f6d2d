package sandbox

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Explain returns a sentence about the denial that a failed command's output
// shows, with the setting that would allow it, or "" if the sandbox is not the cause.
func (s *Sandbox) Explain(output string) string {
	r := s.guard.current.Load()
	if s.policy.Disabled || r == nil {
		return ""
	}
	// The cause is near the end, and judging a path costs a few system calls.
	const tail, maxPaths = 16 << 10, 200
	output = output[max(0, len(output)-tail):]
	if why := s.explainGit(r, output); why != "" {
		return why
	}
	lines := strings.Split(output, "\n")
	general, budget := "", maxPaths
	for i, line := range slices.Backward(lines) {
		lower := strings.ToLower(line)
		says := func(phrases ...string) bool { return containsAny(lower, phrases...) }
		readOnly := says("read-only file system", "erofs")
		refused := says("permission denied", "operation not permitted", "eacces", "eperm", "connection refused")
		busy := says("resource busy", "ebusy", "could not write config file")
		if readOnly || refused || busy || says("no such file", "enoent") {
			// Some programs name the path a line or two before the reason.
			nearby := lines[i : i+1]
			if readOnly || refused {
				nearby = lines[max(0, i-3) : i+1]
			}
			for _, path := range pathsIn(nearby) {
				if budget--; budget < 0 {
					break
				}
				if why := s.blame(r, path, readOnly || busy || refused && runtime.GOOS != "linux", refused || busy); why != "" {
					return why
				}
			}
		}
		switch {
		case general != "":
		case !s.policy.Network && says("network is unreachable", "enetunreach", "could not resolve", "couldn't resolve", "name resolution",
			"eai_again", "no such host", "dial udp", "dial tcp: lookup", "enotcached", "--offline", "offline mode", "network was disabled", "network connectivity is disabled"):
			general = "The sandbox has no network beyond its own loopback. The user can download what is needed outside it, or allow the network with --network full."
		case says("fork: retry", "fork: resource temporarily", "cannot fork", "can't fork", "failed to create new os thread"):
			general = "The sandbox may have reached " + taskLimit()
		case readOnly:
			general = "The sandbox lets commands write only the workspace and " + s.policy.temp + ". The user can allow another path with " + mountSetting("...", true) + "."
		}
	}
	return general
}

// blame returns the sentence for a path, if the rules account for how an operation on it failed.
func (s *Sandbox) blame(r *rules, path string, writing, refused bool) string {
	name := realPath(absolute(path, s.policy.Root, s.policy.home))
	at := r.at(name)
	// A missing file is the sandbox's doing only if the host has it.
	why := ""
	switch {
	case at.grant == system:
	case slices.Contains(r.pins, name) && writing:
		why = "holds protected or hidden files, so it cannot be moved or removed. No setting allows this; ask the user to do it."
	case refused && at.grant == readable && stampOf(name).isSocket():
		why = "is one of the host's sockets. The user can allow it with " + mountSetting(name, true) + "."
	case writing && (at.grant != absent || filepath.IsAbs(path)) && at.grant != writable:
		why = s.policy.refusal(r, name, Write)
	case exists(name):
		why = s.policy.refusal(r, name, Read)
	}
	if why == "" {
		return ""
	}
	return "The sandbox denied this: " + name + " " + why
}

// pathsIn returns what could be paths in lines of output, from the last line first.
func pathsIn(lines []string) (paths []string) {
	for _, line := range slices.Backward(lines) {
		// Quotes and ": " set off a path even if it holds spaces.
		for _, separators := range []string{"'\"`‘’:", "'\"`‘’: \t(),"} {
			for field := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
				field = strings.TrimSpace(field)
				first, _, _ := strings.Cut(field, "/")
				// A line often starts with the program that failed.
				program := strings.HasPrefix(line, field+":") && isProgram(field)
				if strings.ContainsAny(field, "/.") && !strings.Contains(first, " ") && !program {
					paths = append(paths, field)
				}
			}
		}
	}
	return paths
}

func isProgram(name string) bool {
	s := stampOf(realPath(name))
	return filepath.IsAbs(name) && s.isRegular() && s.mode&0o111 != 0
}
