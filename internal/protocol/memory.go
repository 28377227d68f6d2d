package protocol

import "github.com/heddle-agent/heddle/record"

// Methods on a project's memory, which only the owner may know of.
const (
	// MemoryList returns all that a project's sessions are told, in that order.
	MemoryList Method[Project, []record.Memory] = "memory/list"
	// MemoryForget removes items, all or none, and returns them. One that was forgotten before is passed over.
	MemoryForget Method[MemoryForgetRequest, []record.Memory] = "memory/forget"
	// MemoryDistill has the summarize role read what is new in sessions, and yields what came of each.
	// Nothing is read twice, so it may be sent again.
	MemoryDistill Stream[DistillRequest, record.Distillation] = "memory/distill"
)

// Project is that of a session or, if none is given, of a directory.
type Project struct {
	Session string `json:"session,omitempty"`
	Dir     string `json:"dir,omitempty"`
}

// MemoryForgetRequest names items, or all of them.
type MemoryForgetRequest struct {
	Project
	IDs []string `json:"ids,omitempty"`
	All bool     `json:"all,omitempty"`
}

// DistillRequest is for the one session that it names, or else for those of a directory
// that have news and are not working, shared or archived, latest first.
type DistillRequest struct {
	Project
	// Limit is the most sessions; 10 by default.
	Limit int `json:"limit,omitempty"`
	// Env is the client's, for the keys that the server lacks.
	Env []string `json:"env,omitempty"`
}
