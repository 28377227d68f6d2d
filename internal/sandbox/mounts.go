package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
)

func (p *policy) admitMounts() error {
	for _, m := range p.Mounts {
		path := absolute(m.Path, p.Root, p.home)
		name := realPath(path)
		if m.Path == "" || !exists(name) {
			return fmt.Errorf("[sandbox] mounts names %q, which does not exist; create it or remove the entry", m.Path)
		}
		switch err := p.checkMount(name, m.Writable); {
		case err != nil:
			return err
		case m.Writable:
			p.admit(path, writable, true)
		case name != p.Root:
			p.admit(path, readable, true)
		}
	}
	return nil
}

func (p *policy) checkMount(name string, write bool) error {
	switch {
	case within(name, "/proc") || name == "/dev" || slices.Contains(p.own, name) || slices.ContainsFunc(p.Forbid, func(dir string) bool { return within(name, realPath(dir)) }):
		return fmt.Errorf("[sandbox] mounts names %s, which the sandbox must hide; remove the entry", name)
	case write && !p.AllowHome && holdsHome(name, p.homes):
		return fmt.Errorf("[sandbox] mounts makes %s writable, which is your home directory or above it; name a directory inside it, or pass --allow-home", name)
	}
	return nil
}

// checkGuardedMounts refuses a mount that would open more than was meant, or nothing.
func (p *policy) checkGuardedMounts() error {
	for _, m := range p.Mounts {
		switch name := realPath(absolute(m.Path, p.Root, p.home)); {
		case m.Writable && within(name, p.top) && obeyedLater(name[len(p.top):]) && filepath.Base(name) != ".git":
			return fmt.Errorf("cannot make %s writable, because git or Heddle would later obey it outside the sandbox; leave it out, and approve each change there when asked", name)
		case !m.Plain:
		case p.view.at(name).grant == hidden:
			return fmt.Errorf("cannot add %s, because [sandbox] hide covers it; leave it out, or change that pattern", name)
		case p.isCredential(name):
			return fmt.Errorf("cannot add %s, because it may hold credentials; leave it out, or reveal it on purpose with [sandbox] mounts", name)
		case m.Writable && !holdsHome(name, p.homes) && p.runsLater(name): // the home directory has AllowHome
			return fmt.Errorf("cannot add %s, because what is there later runs outside the sandbox; leave it out, or open it on purpose with [sandbox] mounts", name)
		}
	}
	return nil
}

func (p *policy) isCredential(name string) bool {
	return slices.ContainsFunc(p.credentials(), func(path string) bool {
		path = realPath(path)
		return within(name, path) && path != tempDir && !holdsHome(path, p.homes)
	})
}
