package record

// Checkpoint is where a strand's history was compacted. From here on the model reads
// the entry's message in place of all that came before Keep. Nothing is deleted.
type Checkpoint struct {
	Cause Cause `json:"cause"`
	// Keep is the oldest entry that the model still reads, or zero for none.
	Keep EntryID `json:"keep,omitempty"`
	// Clip, if not zero, is the most bytes that it reads of each result that was kept.
	Clip int `json:"clip,omitempty"`

	// Requests and Summary are in the message too. The next checkpoint starts from them.
	Requests []Request `json:"requests,omitempty"`
	Summary  string    `json:"summary,omitempty"`
	// Unsummarised says that no model would summarise what this checkpoint dropped.
	Unsummarised bool `json:"unsummarised,omitempty"`
	// Trouble has the failure of each model that was asked and gave no summary.
	Trouble []string `json:"trouble,omitempty"`

	// Before and After are the size of the context, in tokens.
	Before int `json:"before"`
	After  int `json:"after"`
}

// Request is the text of an input, whose middle is left out if it is long.
type Request struct {
	Entry EntryID `json:"entry"`
	Text  string  `json:"text"`
}

// Cause is why history was compacted.
type Cause string

// The causes.
const (
	AtThreshold Cause = "threshold"
	OnOverflow  Cause = "overflow"
	OnRequest   Cause = "request"
)

// Context is how full a strand's context window is, in tokens.
type Context struct {
	// Used is the provider's last count, if Reported, plus an estimate of what followed it.
	Used     int  `json:"used"`
	Reported bool `json:"reported"`
	// Window is the model's, and Threshold is where compaction starts. Zero means unknown.
	Window    int `json:"window,omitempty"`
	Threshold int `json:"threshold,omitempty"`
	// Checkpoint is the last compaction, if any.
	Checkpoint EntryID   `json:"checkpoint,omitempty"`
	Breakdown  Breakdown `json:"breakdown"`
}

// Breakdown shares out [Context.Used] by estimate.
type Breakdown struct {
	System     int `json:"system"`
	Tools      int `json:"tools"`
	Checkpoint int `json:"checkpoint"`
	Requests   int `json:"requests"`
	Notes      int `json:"notes"`
	Replies    int `json:"replies"`
	Reasoning  int `json:"reasoning"`
	Results    int `json:"results"`
	Images     int `json:"images"`
}

// Share is one category of a [Breakdown].
type Share struct {
	Name   string
	Tokens *int
}

// Shares lists the categories in order.
func (b *Breakdown) Shares() []Share {
	return []Share{
		{"system prompt", &b.System}, {"tools", &b.Tools}, {"checkpoint", &b.Checkpoint}, {"requests", &b.Requests}, {"notes", &b.Notes},
		{"replies", &b.Replies}, {"reasoning", &b.Reasoning}, {"results", &b.Results}, {"images", &b.Images},
	}
}
