package model

// Usage counts the tokens of one or more attempts. The four fields are disjoint.
type Usage struct {
	Input      int64 `json:"input"` // prompt tokens neither read from nor written to a cache
	CacheRead  int64 `json:"cache_read,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
	Output     int64 `json:"output"` // reasoning included
}

// Prompt is the size of the whole prompt.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Input + v.Input, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite, u.Output + v.Output}
}

// Price is in US dollars per million tokens.
type Price struct {
	Input, CacheRead, CacheWrite, Output float64
}

// Cost is the price of u in US dollars.
func (p Price) Cost(u Usage) float64 {
	return (p.Input*float64(u.Input) + p.CacheRead*float64(u.CacheRead) +
		p.CacheWrite*float64(u.CacheWrite) + p.Output*float64(u.Output)) / 1e6
}
