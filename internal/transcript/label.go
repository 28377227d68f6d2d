package transcript

import (
	"strings"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// Label says what a subagent is for and what it is doing, or is empty.
func Label(l record.Label) string {
	return Line(strings.Trim(l.Title+": "+l.Doing, ": "), 2*width)
}

// LabelOf finds a strand's label.
func LabelOf(state protocol.State, strand string) record.Label {
	for _, s := range state.Strands {
		if s.Name == strand {
			return s.Label
		}
	}
	return record.Label{}
}

// sumUp gives reasoning its summaries.
func (c *Conversation) sumUp(thoughts []record.Thought) {
	for _, t := range thoughts {
		if n := c.nodes[t.Entry]; n != nil && len(n.blocks) > 0 && n.blocks[0].Kind == Reasoning && n.blocks[0].Summary == "" {
			n.blocks[0].Summary = Line(t.Summary, 2*width)
			c.touch(n.blocks[0])
		}
	}
}
