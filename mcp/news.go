package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/frame"
	"github.com/heddle-agent/heddle/model"
)

const (
	// budget is the most bytes of tools that are offered directly, and mostDirect their most number.
	budget, mostDirect = 12 << 10, 64
	// namesRoom is the bytes of tools' names that one note may have.
	namesRoom = 400

	toldKey = "told"
	// What a strand may have been told of a server, besides the digest of its catalog.
	toldStarting, toldFailed = "starting", "failed"
)

// knowledge is what a strand has of one server.
type knowledge struct {
	// Pinned is the digest of the catalog whose tools are in its pin, if any are.
	Pinned string `json:"pinned,omitempty"`
	Told   string `json:"told,omitempty"`
}

// recall calls change with a strand's knowledge by label, and stores that if it has changed.
func recall(turn *heddle.Turn, change func(map[string]knowledge)) error {
	before, err := turn.State.Get(toldKey)
	known := map[string]knowledge{}
	if err = cmp.Or(err, json.Unmarshal([]byte(cmp.Or(before, "{}")), &known)); err != nil {
		return err
	}
	change(known)
	after, err := json.Marshal(known)
	if string(after) != cmp.Or(before, "{}") {
		turn.State.Set(toldKey, string(after))
	}
	return err
}

// offer chooses the tools that a strand is pinned with.
func (s *Servers) offer(ctx context.Context, turn *heddle.Turn) (specs []model.ToolSpec, _ error) {
	allowed := s.allowed(turn.Strand)
	if allowed == nil || slices.ContainsFunc(allowed, func(name string) bool { return name == ToolName || strings.HasPrefix(name, Prefix) }) {
		s.Start()
		s.await(ctx, briefly)
	}
	tools, digests := map[string][]Tool{}, map[string]string{}
	for _, each := range s.all {
		if c := each.look().catalog; c != nil {
			tools[each.label] = slices.DeleteFunc(each.visible(c, allowed), func(t Tool) bool { return t.odd })
			digests[each.label] = c.digest
		}
	}
	chosen := slices.Sorted(maps.Keys(tools)) // a strand that cannot search has no other way to them
	if allowed == nil || slices.Contains(allowed, ToolName) {
		chosen = direct(tools)
	}
	err := recall(turn, func(known map[string]knowledge) {
		for _, each := range s.all {
			k := known[each.label]
			if !slices.Contains(chosen, each.label) {
				if k.Pinned != "" {
					delete(known, each.label) // so that it is told how to reach them now
				}
				continue
			}
			known[each.label] = knowledge{digests[each.label], k.Told}
			for _, t := range tools[each.label] {
				specs = append(specs, t.ToolSpec)
			}
		}
	})
	return specs, cmp.Or(ctx.Err(), err)
}

// direct returns the servers whose tools are few enough to offer: all those that fit the
// budget alone, if they fit it together. An arbitrary part of many would only crowd out the rest.
func direct(tools map[string][]Tool) (labels []string) {
	fits := func(tools []Tool) bool { return len(tools) <= mostDirect && size(tools) <= budget }
	var all []Tool
	for label, some := range tools {
		if fits(some) {
			labels, all = append(labels, label), append(all, some...)
		}
	}
	if !fits(all) {
		return nil
	}
	return labels
}

// announce tells a strand what has become of the servers since it last heard, and people what is amiss.
func (s *Servers) announce(_ context.Context, turn *heddle.Turn) error {
	var news string
	var warnings []string
	err := recall(turn, func(known map[string]knowledge) { news, warnings = s.news(turn, known) })
	if turn.Note(news); err == nil && len(warnings) > 0 && turn.Strand == heddle.Main {
		_, err = s.facts.Commit(heddle.Notify(turn.Strand, ToolName, strings.Join(warnings, "\n")))
	}
	return err
}

// carry says again what a compaction would lose.
func (s *Servers) carry(_ context.Context, turn *heddle.Turn) (news string, _ error) {
	err := recall(turn, func(known map[string]knowledge) {
		for label, k := range known {
			known[label] = knowledge{Pinned: k.Pinned}
		}
		news, _ = s.news(turn, known)
	})
	return news, err
}

// news returns what is not yet known, and adds it to what is.
func (s *Servers) news(turn *heddle.Turn, known map[string]knowledge) (news string, warnings []string) {
	allowed := s.allowed(turn.Strand)
	var lines []string
	for _, each := range s.all {
		now, k := each.look(), known[each.label]
		state := toldStarting
		if now.problem != "" {
			state = toldFailed
		} else if now.catalog != nil {
			state = now.catalog.digest
		}
		if state == k.Told || state == toldStarting && k.Told != "" || !each.reaches(allowed) {
			continue
		}
		known[each.label] = knowledge{k.Pinned, state}
		switch state {
		case toldStarting:
			warnings = append(warnings, fmt.Sprintf("the MCP server %s is still starting", each.label))
		case toldFailed:
			warnings = append(warnings, fmt.Sprintf("the MCP server %s failed: %s", each.label, now.problem))
			lines = append(lines, fmt.Sprintf("The MCP server %s is not working. A call tries it again, and says why if it fails.", each.label))
		default:
			lines = append(lines, introduce(each.label, now.catalog, each.visible(now.catalog, allowed), k, namesRoom/len(s.all))...)
			for _, warning := range now.catalog.warnings {
				warnings = append(warnings, fmt.Sprintf("the MCP server %s: %s", each.label, warning))
			}
			if turn.Dir != "" && len(each.Command) > 0 {
				lines = append(lines, fmt.Sprintf("The MCP server %s works in the session's own directory, and not in yours.", each.label))
			}
		}
	}
	return strings.Join(lines, "\n"), warnings
}

// introduce says what a strand with that knowledge needs to hear of a catalog, in which it may use these tools.
func introduce(label string, c *catalog, tools []Tool, k knowledge, room int) (lines []string) {
	names := ""
	for _, t := range tools {
		name := strings.TrimPrefix(t.Name, Prefix+label+"__")
		if len(names)+len(name) > room {
			names += ", …"
			break
		}
		names += ", " + name
	}
	has := fmt.Sprintf("%d tools (%s)", len(tools), strings.TrimPrefix(names, ", "))
	if len(tools) == 1 {
		has = strings.Replace(has, "tools", "tool", 1)
	}
	switch {
	case k.Pinned == c.digest && k.Told == toldFailed:
		lines = append(lines, fmt.Sprintf("The MCP server %s is working again.", label))
	case k.Pinned == c.digest:
	case k.Pinned != "":
		lines = append(lines, fmt.Sprintf("The MCP server %s has changed, and has %s. Search with `%s` for any that your list lacks or has wrong.", label, has, ToolName))
	case len(tools) > 0:
		lines = append(lines, fmt.Sprintf("The MCP server %s has %s; use `%s`.", label, has, ToolName))
	}
	if c.instructions != "" {
		lines = append(lines, frame.Data("the instructions of the MCP server "+label, c.instructions))
	}
	return lines
}
