// Package history lets a model search a workspace's sessions and read their
// entries, so that what compaction dropped can be fetched back.
//
// Nothing happens until the tool is called. A search first brings the index up
// to date; the index is only a cache, and may be deleted at any time.
package history

import (
	"context"
	_ "embed" // the tool's description
	"fmt"
	"strings"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// ToolName is the name of the feature's one tool.
const ToolName = "history_search"

//go:embed history_search.md
var description string

// Config says which sessions the tool sees.
type Config struct {
	// Session is the id of the session that has the feature.
	Session string
	// Scope lists the sessions to search, this one included, and gives the path of
	// their index. Sessions share an index only if they have the same scope.
	Scope func() (index string, sessions []Source, err error)
}

// Source is a session and its file.
type Source struct{ ID, File string }

type arguments struct {
	Query   string         `json:"query,omitempty"`
	Entry   record.EntryID `json:"entry,omitempty"`
	Session string         `json:"session,omitempty" jsonschema:"the entry's session; default this one"`
	Offset  int            `json:"offset,omitempty" jsonschema:"where in the entry to start, in bytes"`
}

type history struct {
	Config
	// budget is how long one search may spend catching up.
	budget time.Duration
}

// New returns the feature.
func New(c Config) heddle.Feature { return history{c, 3 * time.Second}.feature() }

func (h history) feature() heddle.Feature {
	search := tool.Func(ToolName, strings.TrimSpace(description), h.run, tool.ReplaySafe)
	return heddle.Feature{Name: "history", Tools: []tool.Tool{search}, Checkpoint: func(context.Context, *heddle.Turn) (string, error) {
		return "Whatever was compacted can be found with " + ToolName + ", which also reads an entry by its number.", nil
	}}
}

func (h history) run(ctx context.Context, in arguments) (tool.Result, error) {
	path, sources, err := h.Scope()
	if err != nil {
		return tool.Result{}, fmt.Errorf("list this workspace's sessions: %w", err)
	}
	if in.Entry != 0 {
		return h.read(ctx, sources, in)
	}
	q := parse(in.Query)
	if len(q) == 0 {
		return tool.Errorf(`give a "query" with at least one letter or digit, or an "entry" to read`), nil
	}
	deadline := time.Now().Add(h.budget)
	var report string
	err = withIndex(ctx, path, func(x index) error {
		known, gaps, err := x.catchUp(ctx, sources, h.Session, deadline)
		if err != nil {
			return err
		}
		found, err := x.search(q, known[h.Session].number)
		report = found.String() + gaps.String()
		return err
	})
	if err != nil {
		return tool.Result{}, fmt.Errorf(`search the index %s: %w; reading by "entry" works without it`, path, err)
	}
	return tool.Text(report), nil
}
