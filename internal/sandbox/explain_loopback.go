package sandbox

import (
	"net"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox/egress"
)

// A loopback address and its port, as clients print them and scripts give them.
const loopbackMention = `(localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|::1)[\]'"),]*(?:[:/ ]| -p ?| (?:--)?port[ =])(\d{1,5})\b`

// explainLoopback accounts for a failure that comes of the jail's loopback not being the host's.
func (e Exit) explainLoopback(output string) Denial {
	if runtime.GOOS != "linux" || !e.by.policy.isolated() {
		return Denial{}
	}
	output = strings.ToLower(output)
	relayed := slices.DeleteFunc(slices.Clone(e.hosts), func(host string) bool { return egress.Loopback(host) == nil })
	const curlCannotConnect = 7
	switch {
	case len(relayed) > 0 && containsAny(output, "address already in use", "eaddrinuse"):
		return Denial{Text: "The sandbox keeps " + strings.Join(relayed, ", ") + " for the user's server. A server of the command's own needs no right, so leave that out."}
	case !containsAny(output, "connection refused", "econnrefused", "failed to connect to") && (e.Code != curlCannotConnect || !strings.Contains(e.script, "curl")):
		return Denial{}
	}
	targets := loopbackTargets(output)
	if len(targets) == 0 {
		targets = loopbackTargets(e.script)
	}
	if len(targets) == 0 && len(relayed) == 0 {
		return Denial{Text: "The sandbox has a localhost of its own. To reach a server on the user's, a command needs the right to the host localhost:PORT."}
	}
	listening := hostPorts()
	for _, target := range targets {
		if addresses := egress.Loopback(target); len(addresses) > 0 && listening[addresses[0].Port()] && !slices.Contains(e.hosts, target) {
			return Denial{"The sandbox has a localhost of its own, and the server at " + target + " is on the user's.", hostRights(target)}
		}
	}
	return Denial{}
}

func loopbackTargets(text string) (targets []string) {
	const most = 20
	for _, match := range regexp.MustCompile(loopbackMention).FindAllStringSubmatch(text, most) {
		if target, err := egress.Target(net.JoinHostPort(match[1], match[2])); err == nil {
			targets = append(targets, target)
		}
	}
	return targets
}

// hostPorts returns the TCP ports on which the host listens, with no connection made.
func hostPorts() map[uint16]bool {
	const listen = "0A"
	ports := map[uint16]bool{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listen {
				_, hex, _ := strings.Cut(fields[1], ":")
				if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
					ports[uint16(port)] = true
				}
			}
		}
	}
	return ports
}
