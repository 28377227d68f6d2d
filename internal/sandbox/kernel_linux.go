package sandbox

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/heddle-agent/heddle/internal/sandbox/jail"
)

// kernel is what this Linux can enforce.
type kernel struct {
	// landlock is the ABI version, or zero.
	landlock int
	limiter  jail.Limiter
	maxTasks int
}

// The Landlock ABI versions that add something the jail uses.
const (
	abiRefer      = 2 // before it, Landlock forbids every rename between directories
	abiTruncate   = 3
	abiScopes     = 6
	abiUnixSocket = 9

	landlockResolveUnix = 1 << 16
)

func thisKernel() kernel {
	k := kernel{maxTasks: maxTasks}
	if abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno == 0 {
		k.landlock = int(abi)
	}
	var name unix.Utsname
	_ = unix.Uname(&name) // an empty release counts as old
	k.limiter = limiterFor(os.Getuid(), unix.ByteSliceToString(name.Release[:]))
	return k
}

// limiterFor must never choose pid_max before Linux 6.14, where it is the
// host's setting and root could write it from inside the jail.
func limiterFor(uid int, release string) jail.Limiter {
	var major, minor int
	_, err := fmt.Sscanf(release, "%d.%d", &major, &minor)
	switch {
	case uid != 0:
		return jail.ByRlimit
	case err == nil && (major > 6 || major == 6 && minor >= 14):
		return jail.ByPidMax
	}
	return jail.ByCounting
}

// rights returns the Landlock rights to withhold outside writable places, and
// those of them that apply to a file. Reading is left to the mounts.
func (k kernel) rights() (all, onFiles uint64) {
	if k.landlock < abiRefer {
		return 0, 0
	}
	onFiles = unix.LANDLOCK_ACCESS_FS_WRITE_FILE
	if k.landlock >= abiTruncate {
		onFiles |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if k.landlock >= abiUnixSocket {
		onFiles |= landlockResolveUnix
	}
	return onFiles | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK |
		unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER, onFiles
}

// caveats maps the names of findings to where this kernel falls short of them.
func (k kernel) caveats(cfg Config) map[string]string {
	caveats := map[string]string{findingJail: fmt.Sprintf("namespaces, seccomp and Landlock ABI %d", k.landlock)}
	if k.landlock < abiRefer {
		caveats[findingJail] = "namespaces and seccomp; Landlock is missing or too old to use"
		caveats[findingWrites] = "without Landlock, the host's FIFOs can still be written"
	}
	if k.landlock < abiUnixSocket {
		caveats[findingSockets] = fmt.Sprintf("masked before each command, since Landlock ABI %d is needed to deny them all: a socket made during a command, bound by a relative name, or from another network namespace stays reachable", abiUnixSocket)
	}
	if cfg.Network && k.landlock < abiScopes {
		caveats[findingAbstract] = fmt.Sprintf("with the network on, this needs Landlock ABI %d (Linux 6.12)", abiScopes)
	}
	if k.limiter == jail.ByCounting {
		caveats[findingTasks] = "as root before Linux 6.14, processes are counted periodically, so a burst can overshoot"
	}
	return caveats
}

func caveats(cfg Config) map[string]string { return thisKernel().caveats(cfg) }

// diagnose finds the likely reason that a step of building the jail failed.
// sysctl reads a file under /proc/sys.
func diagnose(step string, err error, sysctl func(string) string) error {
	u := &unavailable{why: fmt.Sprintf("cannot %s (%v)", step, err)}
	refused := errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES)
	switch {
	case refused && sysctl("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		u.why += ", because AppArmor restricts unprivileged user namespaces"
		self, _ := os.Executable()
		u.remedy = fmt.Sprintf("Put `abi <abi/4.0>, profile heddle %q flags=(unconfined) { userns, }` in /etc/apparmor.d/heddle and run `sudo apparmor_parser -r /etc/apparmor.d/heddle`, or lift the restriction for all programs with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.", self)
	case refused && sysctl("/proc/sys/kernel/unprivileged_userns_clone") == "0":
		u.why += ", because unprivileged user namespaces are turned off"
		u.remedy = "Run `sudo sysctl kernel.unprivileged_userns_clone=1`."
	case errors.Is(err, unix.ENOSPC):
		u.why += ", because the limit on user namespaces is zero or used up"
		u.remedy = "Run `sudo sysctl user.max_user_namespaces=15000`, and check the other user.max_*_namespaces."
	case refused:
		u.why += ", as happens in a container or another sandbox that forbids user namespaces"
		u.remedy = "Run Heddle outside it, or start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
	case errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EINVAL):
		u.remedy = "Use Linux 5.14 or later, built with user namespaces and seccomp."
	default:
		u.remedy = "Check that the paths in [sandbox] mounts exist, and run `heddle doctor`."
	}
	return u
}
