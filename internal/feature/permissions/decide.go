package permissions

import (
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-agent/heddle/internal/feature/permissions/rules"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// need is what stands between an operation and its going ahead. A nil *need is nothing.
type need struct {
	question *record.Question
	// doubt is set if a deny rule might match.
	doubt rules.Ruling
	// personal says that only a person can meet it.
	personal bool
}

var errPlan = errors.New("plan mode is read-only; say what you would do, and the user can change the mode")

// command is a command as it is judged.
type command struct {
	script, dir string
	// rights is what it asks for that the jail does not give.
	rights []record.Right
	jailed bool
}

// decideCommand says what a command needs. An error refuses it.
func decideCommand(c command, mode record.Mode, ruling rules.Ruling, held grants) (*need, error) {
	switch i := slices.IndexFunc(c.rights, changes); {
	case ruling.Verdict == rules.Denied:
		return nil, fmt.Errorf("the user's deny rule %q forbids part of this command; do not work around it", ruling.Rule)
	case mode == record.ModePlan && !c.jailed:
		return nil, errors.New("plan mode runs no commands when there is no sandbox to keep them read-only; use the file and search tools")
	case mode == record.ModePlan && i >= 0:
		return nil, fmt.Errorf("a command cannot %s: %w", c.rights[i], errPlan)
	}
	known, missing := false, held.lack(c.rights)
	for _, g := range held {
		if g.Script == c.script && g.Dir == c.dir {
			known = true
			missing = slices.DeleteFunc(missing, func(r record.Right) bool { return g.Untimed && r.Kind == record.RightTime })
		}
	}
	exact := mode == record.ModeAsk && ruling.Verdict != rules.Allowed && !known
	q := record.Question{Text: fmt.Sprintf("Run this command in %q", c.dir), Action: c.script, Form: record.FormCommand, Rights: missing}
	if mode == record.ModePlan {
		q.Text += ", read-only"
	}
	q.Text += letting(missing) + "?"
	switch {
	case ruling.Verdict == rules.Unsure: // the same text may mean something else next time, so nothing is kept
		q.Text += fmt.Sprintf(" Its text does not show whether it breaks the deny rule %q.", ruling.Rule)
		return &need{question: &q, doubt: ruling}, nil
	case exact || len(missing) > 0:
		return &need{question: offering(q, basis{Dir: c.dir, Exact: exact})}, nil
	}
	return nil, nil
}

// changes reports whether a right lets a command change anything, on this machine or another.
func changes(r record.Right) bool { return r.Kind != record.RightRead && r.Kind != record.RightTime }

func letting(rights []record.Right) string {
	if len(rights) == 0 {
		return ""
	}
	return ", and let it " + list(rights)
}

// decideChange says what a change to a file needs outside plan mode, given the rights that it takes.
func decideChange(c workspace.Change, rights []record.Right, mode record.Mode, held grants) *need {
	missing := held.lack(rights)
	exact := mode == record.ModeAsk && !slices.ContainsFunc(held, func(g grant) bool { return g.File == c.Path })
	if !exact && len(missing) == 0 {
		return nil
	}
	verb := "Change"
	if c.Before == "" {
		verb = "Create"
	}
	q := record.Question{Text: fmt.Sprintf("%s %q?", verb, c.Path), Action: c.Diff, Form: record.FormDiff, Rights: missing}
	if len(missing) > 0 {
		q.Text += " That takes the right to " + list(missing) + "."
	}
	return &need{question: offering(q, basis{Exact: exact, File: c.Path, Before: string(c.Before), After: string(c.After)})}
}

// decideRead says what it needs to look at a path that the jail refuses.
func decideRead(action string, wanted record.Right, held grants) *need {
	if held.cover(wanted) {
		return nil
	}
	q := record.Question{Text: fmt.Sprintf("Let the agent %s?", wanted), Action: action, Rights: []record.Right{wanted}}
	return &need{question: offering(q, basis{})}
}

// decideHost says what a running command needs to reach a host, given the answers
// that it has had. If it needs nothing, the second result says whether it may.
func decideHost(c command, host record.Right, mode record.Mode, held grants, answers []hostAnswer) (n *need, allowed bool) {
	switch i := slices.IndexFunc(answers, func(a hostAnswer) bool { return a.right.Covers(host) }); {
	case mode == record.ModePlan:
		return nil, false
	case held.cover(host):
		return nil, true
	case i >= 0:
		return nil, answers[i].refusal == nil
	case len(answers) >= maxHosts && host.Guarded:
		return nil, false
	case len(answers) >= maxHosts:
		host = record.Right{Kind: record.RightNetwork}
	}
	q := record.Question{
		Text:   fmt.Sprintf("Let this command, which is running in %q, %s?", c.dir, host),
		Action: c.script, Form: record.FormCommand, Rights: []record.Right{host},
	}
	return &need{question: offering(q, basis{Dir: c.dir})}, false
}

// metBy reports whether consent to an earlier question still meets the need: it
// showed the same action, and at least these rights.
func (n *need) metBy(shown *record.Question) bool {
	return shown != nil && shown.Action == n.question.Action && len(grants{{Rights: shown.Rights}}.lack(n.question.Rights)) == 0
}

func stricter(a, b record.Mode) record.Mode {
	if a == record.ModePlan || b == record.ModeWork {
		return a
	}
	return b
}

// onAsk is the author of the answers that no person gave.
const onAsk = "on-ask"

// unattended is the answer to a question that nobody is there for.
func (n *need) unattended(policy record.OnAsk) *record.Answer {
	const nobody = "nobody is attached to approve it"
	rights := n.question.Rights
	refuse := func(format string, args ...any) *record.Answer {
		return &record.Answer{Author: onAsk, Text: fmt.Sprintf(format, args...)}
	}
	switch i := slices.IndexFunc(rights, personal); {
	case n.question.Words:
		return refuse("nobody is there; decide yourself and say what you assumed")
	case n.personal:
		return refuse("only a person can approve it, and nobody is attached. The user can run with --on-ask wait")
	case n.doubt.Verdict == rules.Unsure:
		return refuse("it might break the deny rule %q, and %s. %s, or the user can run with --on-ask wait", n.doubt.Rule, nobody, n.doubt.Remedy)
	case i >= 0:
		return refuse("only a person can allow it to %s, and nobody is attached. The user can run with --on-ask wait", rights[i])
	case policy == record.AskAllow:
		return &record.Answer{Author: onAsk, Allow: true}
	}
	var flags string
	if slices.ContainsFunc(rights, func(r record.Right) bool { return r.Kind == record.RightRead || r.Kind == record.RightWrite }) {
		flags += "--add-dir DIR, or "
	}
	if slices.ContainsFunc(rights, func(r record.Right) bool { return r.Kind == record.RightHost || r.Kind == record.RightNetwork }) {
		flags += "--network full, or "
	}
	return refuse("%s. The user can run with %s--on-ask wait|allow", nobody, flags)
}
