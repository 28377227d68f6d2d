// Package rules keeps a user's instruction out of a strand's context until the model says something that calls for it.
//
// A reply is looked at just before the next request, so a final answer brings its rules to the
// next run and never keeps its own going. The mark is strand state: it is committed with the
// note, and goes back with it in a rewind or a fork.
package rules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
)

const featureName = "rules"

// New returns the feature. With no rules it has no hooks.
func New(rules []record.Rule) heddle.Feature {
	if len(rules) == 0 {
		return heddle.Feature{Name: featureName}
	}
	s := compile(rules)
	return heddle.Feature{Name: featureName, BeforeRequest: s.fire, Checkpoint: s.carry}
}

// List returns the rules, each with the trigger that has fired it on a strand.
func List(h *heddle.History, strand string, rules []record.Rule) ([]record.Rule, error) {
	all := append([]record.Rule{}, rules...)
	for i, rule := range all {
		if _, err := h.FeatureState(strand, featureName).Get(rule.Name, &all[i].Fired); err != nil {
			return nil, err
		}
	}
	return all, nil
}

type set []compiled

type compiled struct {
	record.Rule
	// folded has each of the triggers.
	folded []string
}

func compile(rules []record.Rule) (s set) {
	for _, rule := range rules {
		c := compiled{Rule: rule}
		for _, trigger := range rule.Triggers {
			c.folded = append(c.folded, fold(trigger))
		}
		s = append(s, c)
	}
	return s
}

// fold takes away case and spacing, since a model wraps its lines and starts its sentences where it likes.
func fold(text string) string { return strings.Join(strings.Fields(strings.ToLower(text)), " ") }

// match returns the rules that a text has a trigger of, with Fired set.
func (s set) match(text string) (hits []record.Rule) {
	text = fold(text)
	for _, c := range s {
		if i := slices.IndexFunc(c.folded, func(trigger string) bool { return strings.Contains(text, trigger) }); i >= 0 {
			c.Fired = c.Triggers[i]
			hits = append(hits, c.Rule)
		}
	}
	return hits
}

// mark returns the rules that the latest reply brings to the strand, and notes that it has them.
func (s set) mark(turn *heddle.Turn) (fresh []record.Rule, _ error) {
	for _, rule := range s.match(turn.Said) {
		if fired, err := turn.State.Get(rule.Name); err != nil {
			return nil, err
		} else if fired == "" {
			turn.State.Set(rule.Name, rule.Fired)
			fresh = append(fresh, rule)
		}
	}
	return fresh, nil
}

func (s set) fire(_ context.Context, turn *heddle.Turn) error {
	fresh, err := s.mark(turn)
	for _, rule := range fresh {
		turn.Note(note(rule))
	}
	return err
}

// carry keeps the rules that have fired in force, since they will not fire again.
func (s set) carry(_ context.Context, turn *heddle.Turn) (_ string, err error) {
	// A compaction between runs may take away an answer that no request has followed.
	if _, err := s.mark(turn); err != nil {
		return "", err
	}
	var notes []string
	for _, c := range s {
		if c.Fired, err = turn.State.Get(c.Name); err != nil {
			return "", err
		} else if c.Fired != "" {
			notes = append(notes, note(c.Rule))
		}
	}
	return strings.Join(notes, "\n\n"), nil
}

func note(rule record.Rule) string {
	return fmt.Sprintf("The user's rule %s applies from now on, since you wrote %q:\n%s", rule.Name, rule.Fired, rule.Text)
}
