package jail

import (
	"errors"
	"path"
	"strconv"
	"syscall"
)

const inert = attrNoSuid | attrNoDev

// buildRoot replaces the process's root with the planned one.
func buildRoot(s *Setup) error {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return during("detach from the host's mounts", err)
	}
	// Gather everything while the host is still in view.
	trees := make([]int, len(s.Mounts))
	for i, m := range s.Mounts {
		if m.Kind == Link || m.Changes != "" {
			continue
		}
		tree, err := m.tree(true)
		if err != nil {
			return during("mount "+m.Target, err)
		}
		defer syscall.Close(tree)
		trees[i] = tree
	}
	if err := pivot(trees[0]); err != nil {
		return during("change root", err)
	}
	for i, m := range s.Mounts[1:] {
		// Without its layer a cache is merely cold.
		if err := m.place(trees[i+1]); err != nil && m.Kind != Layer {
			return during("mount "+m.Target, err)
		}
	}
	if s.Limiter == ByPidMax {
		const reserved = 300 // ids that are not used again once the counter has wrapped
		if err := writeFile("/proc/sys/kernel/pid_max", strconv.Itoa(s.MaxTasks+reserved)); err != nil {
			return during("limit processes", err)
		}
	}
	for i, m := range s.Mounts {
		// Even without capabilities, root could change the host through /proc/sys.
		if m.Kind == Skeleton || m.Kind == Proc {
			if err := setAttrs(trees[i], attrReadOnly, 0); err != nil {
				return during("seal "+m.Target, err)
			}
		}
	}
	return nil
}

// tree returns what m mounts, not yet attached. dir is whether Target is a directory.
func (m Mount) tree(dir bool) (int, error) {
	switch m.Kind {
	case ReadOnly:
		return cloneTree(m.Source, inert|attrReadOnly)
	case Writable:
		return cloneTree(m.Source, inert)
	case Device:
		return cloneTree(m.Source, attrNoSuid|attrReadOnly)
	case Hidden:
		if dir {
			return newTree("tmpfs", inert|attrReadOnly, "mode", "0")
		}
		// A device on a nodev mount refuses to open, and git and grep pass over it.
		return cloneTree("/dev/null", inert|attrReadOnly)
	case Proc:
		return newTree("proc", inert|attrNoExec)
	case Terminals:
		return newTree("devpts", attrNoSuid|attrNoExec, "ptmxmode", "0666")
	default:
		return newTree("tmpfs", inert, "mode", "0755")
	}
}

func pivot(root int) error {
	// Any directory will do as a foothold, and this one must exist for the jail to have started.
	at, err := locate("/proc")
	if err != nil {
		return err
	}
	defer syscall.Close(at)
	return inOrder(
		func() error { return attach(root, at) },
		func() error { return syscall.Fchdir(root) },
		func() error { return syscall.PivotRoot(".", ".") },
		func() error { return syscall.Unmount(".", syscall.MNT_DETACH) },
		func() error { return syscall.Chdir("/") },
	)
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (m Mount) place(tree int) error {
	if m.Kind == Link {
		parent, err := mountPoint(path.Dir(m.Target), true)
		if err != nil {
			return err
		}
		syscall.Close(parent)
		if err := syscall.Symlink(m.Source, m.Target); !errors.Is(err, syscall.EEXIST) {
			return err
		}
		return nil
	}
	if m.Changes != "" {
		return m.layerOnDisk()
	}
	at, err := mountPoint(m.Target, isDir(tree))
	if err != nil {
		return err
	}
	defer syscall.Close(at)
	if err := attach(tree, at); err != nil || m.Kind != Layer {
		return err
	}
	return overlay(m.Source, tree, tree, "")
}

// mountPoint locates a path, making it if need be.
func mountPoint(name string, dir bool) (int, error) {
	fd, err := locate(name)
	if !errors.Is(err, syscall.ENOENT) {
		return fd, err
	}
	parent, err := mountPoint(path.Dir(name), true)
	if err != nil {
		return -1, err
	}
	defer syscall.Close(parent)
	if dir {
		err = syscall.Mkdirat(parent, path.Base(name), 0o755)
	} else {
		err = syscall.Mknodat(parent, path.Base(name), syscall.S_IFREG|0o644, 0)
	}
	if err != nil && !errors.Is(err, syscall.EEXIST) {
		return -1, err
	}
	return locate(name)
}

func (m Mount) layerOnDisk() error {
	at, err := mountPoint(m.Target, true)
	if err != nil {
		return err
	}
	defer syscall.Close(at)
	changes, err := mountPoint(m.Changes, true)
	if err != nil {
		return err
	}
	defer syscall.Close(changes)
	// Unless it is volatile, an overlay syncs the whole disk as it ends. A volatile
	// one leaves this marker, and refuses to be mounted again while it is there.
	const marker = "/work/work/incompat/volatile"
	_ = syscall.Unlink(byDescriptor(changes) + marker + "/dirty")
	_ = syscall.Rmdir(byDescriptor(changes) + marker)
	err = overlay(m.Source, changes, at, ",volatile")
	// The kernel makes these with no permissions, which would stop the user's "rm -r".
	for dir := marker; dir != "/work"; dir = path.Dir(dir) {
		_ = syscall.Chmod(byDescriptor(changes)+dir, 0o700)
	}
	return err
}

// overlay shows source at a directory, and keeps what is written there in changes.
func overlay(source string, changes, at int, options string) error {
	lower, err := locate(source)
	if err != nil {
		return err
	}
	defer syscall.Close(lower)
	options = "userxattr,lowerdir=" + byDescriptor(lower) + options
	for _, name := range []string{"upper", "work"} {
		if err := syscall.Mkdirat(changes, name, 0o700); err != nil && !errors.Is(err, syscall.EEXIST) {
			return err
		}
		// A command may have left a symlink in its place.
		dir, err := syscall.Openat(changes, name, syscall.O_DIRECTORY|syscall.O_NOFOLLOW|syscall.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer syscall.Close(dir)
		options += "," + name + "dir=" + byDescriptor(dir)
	}
	return syscall.Mount("overlay", byDescriptor(at), "overlay", syscall.MS_NOSUID|syscall.MS_NODEV, options)
}

// byDescriptor names a directory in a way that leaves nothing to escape in a mount's options.
func byDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
