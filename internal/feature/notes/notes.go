// Package notes lets a model prepare for compaction: it can see how much room is
// left, and keep notes that every checkpoint carries over.
package notes

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/tool"
)

//go:embed notes.md
var description string

const (
	// maxBytes bounds a strand's notes together.
	maxBytes = 8 << 10
	notesKey = "notes"
)

// ToolNames lists the feature's tools.
func ToolNames() []string { return []string{"notes", "context_remaining"} }

// New returns the feature. With remind, the model is told once before each compaction.
func New(remind bool) heddle.Feature {
	g := &gauge{}
	feature := heddle.Feature{
		Name: "notes", Checkpoint: carry,
		Open: func(s *heddle.Session, _ *heddle.Facts) error { g.session = s; return nil },
		Tools: []tool.Tool{
			tool.Func("notes", strings.TrimSpace(description), keep, tool.ReplaySafe, func(t *tool.Tool) {
				t.Claim = func(json.RawMessage) tool.Claim { return tool.Claim{Resource: notesKey, Write: true} }
			}),
			tool.Func("context_remaining", "Say how many tokens you can add before your context is compacted.", g.remaining, tool.ReplaySafe),
		},
	}
	if remind {
		feature.BeforeRequest = g.remind
	}
	return feature
}

type args struct {
	Name string  `json:"name,omitempty"`
	Text *string `json:"text,omitempty"`
}

// book maps the names of a strand's notes to their text.
type book map[string]string

func load(state tool.State) (book, error) {
	b := book{}
	text, err := state.Get(notesKey)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &b)
	}
	return b, err
}

func (b book) String() string {
	var sections []string
	for _, name := range slices.Sorted(maps.Keys(b)) {
		sections = append(sections, "## "+name+"\n"+b[name])
	}
	return strings.Join(sections, "\n\n")
}

func keep(ctx context.Context, in args) (tool.Result, error) {
	state := tool.CallFrom(ctx).State
	b, err := load(state)
	name := strings.Join(strings.Fields(in.Name), " ")
	switch {
	case err != nil:
		return tool.Result{}, err
	case in.Text == nil:
		return tool.Text(cmp.Or(b.String(), "You have no notes.")), nil
	case name == "":
		return tool.Errorf("notes: give the note a name. Nothing was saved."), nil
	}
	if b[name] = strings.TrimSpace(*in.Text); b[name] == "" {
		delete(b, name)
	}
	if size := len(b.String()); size > maxBytes {
		return tool.Errorf("notes: they would total %d bytes, and the limit is %d; shorten or delete some. Nothing was saved.", size, maxBytes), nil
	}
	encoded, err := json.Marshal(b)
	state.Set(notesKey, string(encoded))
	return tool.Text("Saved."), err
}

func carry(_ context.Context, turn *heddle.Turn) (string, error) {
	b, err := load(turn.State)
	if err != nil || len(b) == 0 {
		return "", err
	}
	return "# Your notes\n\n" + b.String(), nil
}
