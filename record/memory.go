package record

import "time"

// MemoryAuthor is the author of the notes that bring a project's memory into a session.
const MemoryAuthor = "memory"

// Memory is one thing that a project's sessions are told, and where it came from.
type Memory struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Distilled says that a model drew it from a session afterwards. Otherwise the session asked to remember it.
	Distilled bool      `json:"distilled,omitempty"`
	Session   string    `json:"session"`
	Entry     EntryID   `json:"entry"`
	Time      time.Time `json:"time"`
}

// Distillation is what came of one pass over a session.
type Distillation struct {
	Session string `json:"session"`
	// Learned is what was added to the project's memory.
	Learned []Memory `json:"learned,omitempty"`
	// More says that part of the session is left for another pass.
	More bool `json:"more,omitempty"`
	// Problem says why the pass stopped short, if it did.
	Problem string `json:"problem,omitempty"`
}

// Recalled reports whether the entry is a note of the project's memory.
func (e Entry) Recalled() bool { return e.Kind == KindNote && e.Author == MemoryAuthor }
