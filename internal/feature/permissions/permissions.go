// Package permissions decides what a session may do without asking, and asks a
// person about the rest. The policy sits in front of the workspace, so that every
// caller of it meets the same one.
package permissions

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/feature/permissions/rules"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

const featureName = "permissions"

// Config configures the feature. The zero value is work mode with nobody attached.
type Config struct {
	// Policy is read at each operation, since it changes while the session runs.
	Policy func() Policy
	// Attended reports whether somebody who can answer is attached.
	Attended func() bool
	// Grace is how long a question that is found waiting, as after a restart, still waits for them to come back.
	Grace time.Duration
}

// Policy is the part of the configuration that people change in mid-session.
type Policy struct {
	Mode  record.Mode
	OnAsk record.OnAsk
	Rules Rules
}

// Rules allow and deny commands.
type Rules = rules.Set

// ParseRules reads the allow and deny lists of the [permissions] table.
func ParseRules(allow, deny []string) (Rules, error) { return rules.Parse(allow, deny) }

// ToolNames lists the feature's tools.
func ToolNames() []string { return []string{"ask"} }

// Permissions is the policy of one open session.
type Permissions struct {
	config   Config
	memory   memory
	refusals refusals
	herald   herald
	// waiting maps each question that is being put to a func that withdraws it if nobody is there.
	waiting sync.Map
}

// New returns the permissions for one session, which needs both [Permissions.Feature]
// and [Permissions.Guard].
func New(config Config) *Permissions { return &Permissions{config: config} }

// Feature gives the ask tool, and tells the model of the mode.
func (p *Permissions) Feature() heddle.Feature {
	return heddle.Feature{
		Name: featureName, Tools: []tool.Tool{p.askTool()},
		Open:       func(_ *heddle.Session, facts *heddle.Facts) error { return p.memory.open(facts) },
		AroundTool: trackEffects,
		Checkpoint: carryMode,
		BeforeRequest: func(_ context.Context, turn *heddle.Turn) error {
			return p.herald.announce(turn, p.policy().Mode)
		},
	}
}

// policy is the policy at this moment. A mode that is not known counts as the strictest.
func (p *Permissions) policy() (policy Policy) {
	if p.config.Policy != nil {
		policy = p.config.Policy()
	}
	if policy.Mode = cmp.Or(policy.Mode, record.ModeWork); policy.Mode != record.ModeWork && policy.Mode != record.ModeAsk {
		policy.Mode = record.ModePlan
	}
	return policy
}
