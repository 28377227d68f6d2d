package labels

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

const (
	featureName = "labels"
	// A fact for each subagent and each summary, and one with the latest few summaries.
	strandPrefix, recentKey = "strand/", "recent"
	maxRecent               = 8
)

func thoughtKey(entry record.EntryID) string { return fmt.Sprint("thought/", entry) }

// Of returns the labels of those strands that have one, by name.
func Of(h *heddle.History, strands []record.StrandInfo) (map[string]record.Label, error) {
	if !slices.ContainsFunc(strands, func(s record.StrandInfo) bool { return s.Config.Parent != "" }) {
		return nil, nil
	}
	facts, err := h.FeatureFacts(featureName).List(strandPrefix)
	all := map[string]record.Label{}
	for _, fact := range facts {
		var l record.Label
		if err := json.Unmarshal(fact.Value, &l); err != nil {
			return nil, err
		}
		all[strings.TrimPrefix(fact.Key, strandPrefix)] = l
	}
	for _, s := range strands {
		if l, ok := all[s.Name]; ok && l.Run != s.Open {
			all[s.Name] = record.Label{Title: l.Title}
		}
	}
	return all, err
}

// Recent returns the latest summaries of reasoning.
func Recent(h *heddle.History) (recent []record.Thought, err error) {
	_, err = h.FeatureFacts(featureName).Get(recentKey, &recent)
	return recent, err
}

// Thoughts returns the summaries that these entries have.
func Thoughts(h *heddle.History, entries []record.Entry) (all []record.Thought, _ error) {
	for _, e := range entries {
		if e.Kind != record.KindReply || !slices.ContainsFunc(e.Message.Parts, func(p model.Part) bool { return p.Kind == model.PartReasoning }) {
			continue
		}
		t := record.Thought{Entry: e.ID}
		if seq, err := h.FeatureFacts(featureName).Get(thoughtKey(e.ID), &t.Summary); err != nil {
			return nil, err
		} else if seq != 0 {
			all = append(all, t)
		}
	}
	return all, nil
}
