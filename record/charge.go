package record

import (
	"encoding/json"
	"time"

	"github.com/heddle-agent/heddle/model"
)

// Charge is one row of the usage ledger: one attempt to get a reply.
type Charge struct {
	Strand  string    `json:"strand"`
	Run     RunID     `json:"run,omitempty"`
	Time    time.Time `json:"time"`
	Model   string    `json:"model,omitempty"`
	Purpose Purpose   `json:"purpose,omitempty"`
	Attempt Attempt   `json:"attempt"`
	// Usage is nil if the provider did not report it.
	Usage *model.Usage `json:"usage"`
	// CostUSD is nil if the usage or the price is unknown.
	CostUSD *float64 `json:"cost_usd"`
	// Estimated is a guess at the tokens, in and out, of a reply that came with no usage.
	Estimated int64 `json:"estimated_tokens,omitempty"`
}

// Purpose is what a request was for. It is empty for a strand's next reply.
type Purpose string

// ForSummary is the purpose of a compaction's requests. Features name their own.
const ForSummary Purpose = "summary"

// Attempt says how an attempt ended.
type Attempt string

// The ends of an attempt.
const (
	AttemptAnswered  Attempt = "answered"
	AttemptFailed    Attempt = "failed"
	AttemptCancelled Attempt = "cancelled"
	AttemptLost      Attempt = "lost" // a crash interrupted it
)

// Totals sums charges. What is unknown is counted apart, never added as zero.
type Totals struct {
	Attempts int
	Usage    model.Usage
	CostUSD  float64
	// Unmetered counts attempts of unknown usage, and so of unknown cost.
	Unmetered int
	// Unpriced counts attempts of known usage at an unknown price.
	Unpriced int
	// Estimated sums the guesses at tokens that Usage lacks.
	Estimated int64
}

type totalsJSON struct {
	// Input includes the tokens read from and written to a cache.
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	// CostUSD is null if nothing is known of the cost.
	CostUSD   *float64 `json:"cost_usd"`
	Attempts  int      `json:"attempts"`
	Unmetered int      `json:"unreported_attempts,omitempty"`
	Unpriced  int      `json:"unpriced_attempts,omitempty"`
	Estimated int64    `json:"estimated_tokens,omitempty"`
}

// MarshalJSON implements [json.Marshaler].
func (t Totals) MarshalJSON() ([]byte, error) {
	j := totalsJSON{t.Usage.Prompt(), t.Usage.Output, t.Usage.CacheRead, t.Usage.CacheWrite, nil, t.Attempts, t.Unmetered, t.Unpriced, t.Estimated}
	if t.CostUSD > 0 || t.Unmetered+t.Unpriced == 0 {
		j.CostUSD = &t.CostUSD
	}
	return json.Marshal(j)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Totals) UnmarshalJSON(text []byte) error {
	*t = Totals{}
	j := totalsJSON{CostUSD: &t.CostUSD}
	err := json.Unmarshal(text, &j)
	t.Attempts, t.Unmetered, t.Unpriced, t.Estimated = j.Attempts, j.Unmetered, j.Unpriced, j.Estimated
	t.Usage = model.Usage{Input: j.Input - j.CacheRead - j.CacheWrite, CacheRead: j.CacheRead, CacheWrite: j.CacheWrite, Output: j.Output}
	return err
}

// With returns the totals with c added.
func (t Totals) With(c Charge) Totals {
	t.Attempts++
	if c.Usage == nil {
		t.Unmetered, t.Estimated = t.Unmetered+1, t.Estimated+c.Estimated
		return t
	}
	t.Usage = t.Usage.Plus(*c.Usage)
	if c.CostUSD == nil {
		t.Unpriced++
	} else {
		t.CostUSD += *c.CostUSD
	}
	return t
}

// Plus returns the sum of t and u.
func (t Totals) Plus(u Totals) Totals {
	return Totals{t.Attempts + u.Attempts, t.Usage.Plus(u.Usage), t.CostUSD + u.CostUSD, t.Unmetered + u.Unmetered, t.Unpriced + u.Unpriced, t.Estimated + u.Estimated}
}
