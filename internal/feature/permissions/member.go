package permissions

import (
	"errors"
	"fmt"

	"github.com/heddle-agent/heddle/internal/feature/permissions/rules"
	"github.com/heddle-agent/heddle/record"
)

// Confine holds a command that a member typed to the mode and the deny rules. Nobody is asked, so a doubt refuses it.
func (p *Permissions) Confine(script string, jailed bool) (readOnly bool, _ error) {
	policy := p.policy()
	switch ruling := policy.Rules.Judge(script); {
	case ruling.Verdict == rules.Denied:
		return false, fmt.Errorf("the owner's deny rule %q forbids part of this command", ruling.Rule)
	case ruling.Verdict == rules.Unsure:
		return false, fmt.Errorf("this command might break the owner's deny rule %q. %s", ruling.Rule, ruling.Remedy)
	case policy.Mode == record.ModePlan && !jailed:
		return false, errors.New("plan mode runs no commands when there is no jail to keep them read-only; change the mode")
	}
	return policy.Mode == record.ModePlan, nil
}
