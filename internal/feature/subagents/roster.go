package subagents

import (
	"cmp"
	"slices"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
)

// maxEnded bounds the agents on the roster that have ended and left nothing to apply.
const maxEnded = 50

// Roster lists a session's agents, oldest first, given how its strands stand.
func Roster(h *heddle.History, strands []record.StrandInfo) (roster []record.Agent, _ error) {
	infos := map[string]record.StrandInfo{}
	for _, s := range strands {
		if s.Config.Parent != "" {
			infos[s.Name] = s
		}
	}
	if len(infos) == 0 {
		return nil, nil
	}
	all, err := load(h.FeatureFacts(featureName))
	ended := 0
	for _, c := range slices.Backward(all) {
		info, has := infos[c.Name]
		if info.Open == "" {
			ended++
		}
		if !has || info.Open == "" && ended > maxEnded && c.Tree == "" { // one that it lacks was made since
			continue
		}
		described, err := c.describe(h, info)
		if err != nil {
			return nil, err
		}
		roster = append(roster, described)
	}
	slices.Reverse(roster)
	return roster, err
}

func (c child) describe(h *heddle.History, info record.StrandInfo) (_ record.Agent, err error) {
	switch c.Totals = info.Totals; {
	case len(info.Questions) > 0:
		c.Status = record.AgentAsking
	case info.Open != "":
		c.Status = record.AgentWorking
	default:
		var o *record.Outcome
		o, err = h.Outcome(info.Last)
		c.Status, c.Reason = c.ending(*cmp.Or(o, &record.Outcome{Status: record.Aborted})) // it has none once it is rewound to its start
	}
	return c.Agent, err
}
