package record

import (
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
}

// Purpose is what a request was for. It is empty for a strand's next reply.
type Purpose string

// ForSummary is the purpose of a compaction's requests.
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
	Attempts int         `json:"attempts"`
	Usage    model.Usage `json:"usage"`
	CostUSD  float64     `json:"cost_usd"`
	// Unmetered counts attempts of unknown usage, and so of unknown cost.
	Unmetered int `json:"unmetered,omitempty"`
	// Unpriced counts attempts of known usage at an unknown price.
	Unpriced int `json:"unpriced,omitempty"`
}

// With returns the totals with c added.
func (t Totals) With(c Charge) Totals {
	t.Attempts++
	if c.Usage == nil {
		t.Unmetered++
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
	return Totals{t.Attempts + u.Attempts, t.Usage.Plus(u.Usage), t.CostUSD + u.CostUSD, t.Unmetered + u.Unmetered, t.Unpriced + u.Unpriced}
}
