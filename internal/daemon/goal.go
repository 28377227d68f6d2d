package daemon

import (
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/feature/goal"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

func (r *request) setGoal(req protocol.GoalRequest) (set record.Goal, err error) {
	if req.Input, err = r.expand(protocol.StrandRef{Mutation: req.Mutation}, req.Input); err != nil {
		return set, err
	} else if strings.TrimSpace(model.Message{Parts: req.Input.Parts}.Text()) == "" {
		req.Input.Parts = append(slices.Clip(req.Input.Parts), model.Text(req.Objective))
	}
	_, err = r.work(req.Mutation, func(c *change) error {
		if r.member != nil && req.Check != "" {
			if _, err := c.Permissions.Confine(req.Check, !c.settings.NoSandbox); err != nil {
				return protocol.CodeForbidden.Errorf("%v", err)
			}
		}
		main, err := c.Info()
		if err != nil {
			return err
		}
		if objective := c.Redact(req.Objective); !strings.Contains(model.Message{Parts: req.Input.Parts}.Text(), req.Objective) {
			if err := r.screen(c, main, objective); err != nil {
				return err
			}
		}
		input, err := r.input(c, main, req.Input, req.OutputSchema)
		if err == nil {
			set, err = c.Goal.Set(goal.Request{Aim: req.Aim, Input: input, Member: r.member != nil}, c.commit)
		}
		return err
	})
	return set, err
}

func (r *request) resumeGoal(m protocol.Mutation) (resumed record.Goal, err error) {
	_, err = r.work(m, func(c *change) (err error) {
		resumed, err = c.Goal.Resume(c.commit)
		return err
	})
	return resumed, err
}

// resumeWithGoal takes up a goal that main's last run left unmet, and names its new run. That is empty if there is no such goal.
func (r *request) resumeWithGoal(c *change, strand record.StrandInfo) (record.RunID, error) {
	left, err := goal.Read(c.History, []record.StrandInfo{strand})
	if err != nil || left == nil || strand.Name != heddle.Main || strand.Open != "" || left.Run != strand.Last || left.Status == record.GoalMet {
		return "", err
	} else if err := r.session.drive(c.loaded); err != nil {
		return "", err
	}
	resumed, err := c.Goal.Resume(c.commit)
	return resumed.Run, err
}

func (r *request) pauseGoal(m protocol.Mutation) (protocol.None, error) {
	return r.change(toChange, m, func(c *change) error { return c.Goal.Pause(r.name(), c.commit) })
}

func (r *request) clearGoal(m protocol.Mutation) (protocol.None, error) {
	return r.change(toChange, m, func(c *change) error { return c.Goal.Clear(c.commit) })
}

func (r *request) switchAdvisor(req protocol.AdvisorRequest) (protocol.None, error) {
	return r.change(toChange, req.Mutation, func(c *change) error { return c.Advisor.Switch(req.On, c.commit) })
}
