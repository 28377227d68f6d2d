package config

import "slices"

// Restrictions returns those of a file's settings that can only take something away, and so need no trust.
func (c Config) Restrictions() (r Config) {
	r.Sandbox.Hide, r.Permissions.Deny, r.Tools.Disable = c.Sandbox.Hide, c.Permissions.Deny, c.Tools.Disable
	if c.Sandbox.Read == ReadWorkspace {
		r.Sandbox.Read = ReadWorkspace
	}
	return r
}

// Restrictions is as [Config.Restrictions], less those that known has already.
func (c Claude) Restrictions(known Claude) Claude {
	less := func(rules, known []string) []string {
		return slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return slices.Contains(known, rule) })
	}
	return Claude{Path: c.Path, Deny: less(c.Deny, known.Deny), Ask: less(c.Ask, known.Ask), DisabledServers: c.DisabledServers}
}
