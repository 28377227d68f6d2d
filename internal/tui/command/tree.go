package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

const (
	here      = "here"
	maxIndent = 8
)

func tree(ctx context.Context, env Env, _ string) (Result, error) {
	strand, err := env.strand(ctx)
	if err != nil || strand.Leaf == 0 {
		return Result{Notice: "There is no conversation yet."}.unless(err)
	}
	t := turns{}
	for e, err := range protocol.SessionOutline.Items(ctx, env.Conn, env.ref()) {
		if err != nil {
			return Result{}, err
		}
		if t.add(e); e.Strand == env.Strand {
			strand.Leaf = max(strand.Leaf, e.ID) // a run may have gone on meanwhile
		}
	}
	return Result{Pick: &Pick{
		Title: "Conversation", Hint: "Choose an input to go back to just before it", Items: t.items(env.Strand, strand.Leaf), Start: here,
		Choose: func(ctx context.Context, id string) (Result, error) {
			if !env.Role.AtLeast(protocol.Operator) {
				return Result{}, env.refusal("going back", protocol.Operator)
			} else if id == here {
				page := &Page{Title: "You are here", Text: "There is nothing after this to rewind."}
				env.offer(page, protocol.Owner, "b", "fork", func(ctx context.Context) (Result, error) { return fork(ctx, env, "") })
				return Result{Page: page}, nil
			}
			to, _, _ := strings.Cut(id, " ")
			return rewind(ctx, env, to)
		},
	}}, nil
}

// turns is the little that a tree needs of each entry, in order, so that a parent comes before its children.
type turns []turn

type turn struct {
	record.Entry
	// words is the start of an input, or else of the last thing said on the way here.
	words string
}

// at returns the zero turn for the start, which is no entry.
func (t turns) at(id record.EntryID) turn {
	if i, ok := slices.BinarySearchFunc(t, id, func(e turn, id record.EntryID) int { return int(e.ID - id) }); ok {
		return t[i]
	}
	return turn{}
}

func (t *turns) add(e record.Entry) {
	words := t.at(e.Parent).words
	if e.Kind == record.KindInput || e.Kind == record.KindReply && e.Message.Text() != "" {
		if words = transcript.Line(e.Shown().Text(), width); words == "" {
			words = "(an image)"
		}
	} else if e.Outcome != nil && e.Outcome.Text != "" {
		words = transcript.Line(e.Outcome.Text, width)
	}
	*t = append(*t, turn{record.Entry{ID: e.ID, Parent: e.Parent, Kind: e.Kind, Strand: e.Strand, Time: e.Time}, words})
}

// past skips rewinds, which are places in no conversation.
func (t turns) past(id record.EntryID) record.EntryID {
	for t.at(id).Kind == record.KindRewind {
		id = t.at(id).Parent
	}
	return id
}

// items lays out a strand's inputs, and the end of each branch. An item's ID starts with the entry that choosing it keeps.
func (t turns) items(strand string, leaf record.EntryID) (items []Item) {
	leaf = t.past(leaf)
	live := map[record.EntryID]bool{}
	for id := leaf; id != 0; id = t.at(id).Parent {
		live[id] = true
	}
	// What a strand has inherited is under the name of another, so branches are followed up from their ends.
	children, seen := map[record.EntryID][]record.EntryID{}, map[record.EntryID]bool{0: true}
	for _, e := range t {
		for id := t.past(e.ID); !seen[id] && (e.Strand == strand || live[e.ID]); {
			parent := t.past(t.at(id).Parent)
			seen[id], children[parent], id = true, append(children[parent], id), parent
		}
	}

	var layOut func(id record.EntryID, depth int)
	layOut = func(id record.EntryID, depth int) {
		margin := strings.Repeat("│ ", min(depth, maxIndent))
		lead := strings.TrimSuffix(margin, "│ ") + strings.Repeat("├ ", min(depth, 1))
		add := func(item Item) {
			item.Label, lead = lead+item.Label, margin
			items = append(items, item)
		}
		for {
			e, next := t.at(id), children[id]
			if e.Kind == record.KindInput {
				add(Item{ID: fmt.Sprint(e.Parent, " before ", id), Label: e.words, Detail: humanize.Time(e.Time)})
			}
			// The live branch goes straight on, and off it the latest does.
			straight := slices.IndexFunc(next, func(id record.EntryID) bool { return live[id] })
			if straight < 0 && id != leaf {
				straight = len(next) - 1
			}
			for i, side := range next {
				if i != straight {
					layOut(side, depth+1)
				}
			}
			switch {
			case id == leaf:
				add(Item{ID: here, Label: "you are here", Current: true})
				return
			case straight < 0:
				add(Item{ID: fmt.Sprint(id), Label: "↳ " + e.words, Detail: "the end of this branch", Badge: "rewound"})
				return
			}
			id = next[straight]
		}
	}
	layOut(0, 0)
	return items
}
