package config

import "cmp"

// Advice is the [advisor] table. A zero field is one that was not set.
type Advice struct {
	Every    int `toml:"every"`
	Cooldown int `toml:"cooldown"`
}

func (a Advice) over(top Advice) Advice {
	return Advice{cmp.Or(top.Every, a.Every), cmp.Or(top.Cooldown, a.Cooldown)}
}

func (c *checker) advisor(a Advice) {
	c.positive(a.Every, "steps", "advisor", "every")
	c.positive(a.Cooldown, "reviews", "advisor", "cooldown")
}
