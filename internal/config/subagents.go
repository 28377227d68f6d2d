package config

import "cmp"

// Subagents is the [subagents] table. A zero field is one that was not set.
type Subagents struct {
	MaxDepth    int `toml:"max_depth"`
	MaxChildren int `toml:"max_children"`
	MaxRunning  int `toml:"max_running"`
}

func (s Subagents) over(top Subagents) Subagents {
	return Subagents{cmp.Or(top.MaxDepth, s.MaxDepth), cmp.Or(top.MaxChildren, s.MaxChildren), cmp.Or(top.MaxRunning, s.MaxRunning)}
}

func (c *checker) subagents(s Subagents) {
	c.positive(s.MaxDepth, "levels", "subagents", "max_depth")
	c.positive(s.MaxChildren, "agents", "subagents", "max_children")
	c.positive(s.MaxRunning, "agents", "subagents", "max_running")
}
