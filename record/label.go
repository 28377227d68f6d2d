package record

// Label is what a model makes of a subagent's work. Each text is one short line that is safe to print.
type Label struct {
	Title string `json:"title,omitempty"`
	// Doing is what it was at when last looked in on. It is empty once Run has ended.
	Doing string `json:"doing,omitempty"`
	Run   RunID  `json:"run,omitempty"`
}

// Thought sums up the reasoning of a reply, in one short line that is safe to print.
type Thought struct {
	Entry   EntryID `json:"entry"`
	Summary string  `json:"summary"`
}
