package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

// origin is the workspace that a Sandbox's own is a copy of.
type origin struct {
	*policy
	// from is the directory that was copied, which holds the workspace, and to is its copy.
	from, to string
}

// OpenCopy returns a Sandbox for a copy, in to, of the directory from, which holds
// s's workspace. It has the same policy and caches, and can never write the original.
func (s *Sandbox) OpenCopy(from, to string) (*Sandbox, error) {
	o := &origin{s.base.policy, from, to}
	cfg := o.Config
	cfg.Root, cfg.origin, cfg.Mounts, cfg.Hide = filepath.Join(to, strings.TrimPrefix(o.Root, from)), o, nil, nil
	cfg.DenyRead, cfg.DenyWrite = o.inCopy(o.unreadable.patterns), o.inCopy(o.unwritable.patterns)
	for _, m := range o.Mounts {
		m.Path = absolute(m.Path, o.Root, o.home)
		m.Writable = m.Writable && !o.holds(realPath(m.Path))
		cfg.Mounts = append(cfg.Mounts, m)
	}
	return Open(cfg)
}

// Top returns the top of the work tree that holds the workspace, if commands can
// use its repository, and otherwise the workspace.
func (s *Sandbox) Top() string {
	if s.policy.gitDir == "" {
		return s.policy.Root
	}
	return s.policy.top
}

// Fixed reports whether commands cannot replace a name itself, wherever it leads.
// Like [Sandbox.Hidden], it knows what the last Resolve found.
func (s *Sandbox) Fixed(name string) bool {
	r := s.guard.current.Load()
	return r == nil || r.at(name).grant != writable || slices.Contains(r.pins, name)
}

// holds reports whether a name is part of the original. o may be nil.
func (o *origin) holds(name string) bool {
	return o != nil && (within(name, o.Root) || within(name, o.gitDir))
}

// inOrigin reports whether a name is read-only because it is part of the original.
func (p *policy) inOrigin(name string) bool {
	if !p.origin.holds(name) {
		return false
	}
	at := view{places: p.view.places}.at(name)
	return at.grant == readable && p.origin.view.at(name).grant == writable && !within(name, p.origin.to)
}

// instead is the refusal of a write to the original.
func (p *policy) instead(name string) string {
	mine := p.Root
	if within(name, p.origin.Root) {
		mine += name[len(p.origin.Root):]
	}
	return "is in the original workspace, which cannot be changed from a worktree. Use your own copy, " + mine + "."
}

// admitOrigin shows the original, whose git objects the copy borrows, and hides the same names in both.
func (p *policy) admitOrigin() {
	o := p.origin
	if o == nil {
		return
	}
	p.admit(o.to, readable, false)
	p.admit(o.Root, readable, true)
	if o.gitDir != "" {
		p.admit(o.gitDir, readable, false)
	}
	p.view.patterns = o.inCopy(o.view.patterns)
}

// original visits the original's repositories, whose configuration may hold credentials.
func (s *survey) original() {
	if o := s.origin; o != nil {
		for _, dir := range append(nestedRepositories(o.Root), o.top, o.Root) {
			s.workTree(dir)
		}
	}
}
