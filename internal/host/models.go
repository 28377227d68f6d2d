package host

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/models"
	"github.com/heddle-agent/heddle/model"
)

// Models opens the models that the settings come to.
func (s *Setup) Models(ctx context.Context) (*models.Set, error) {
	return models.Open(ctx, models.Request{
		Config: s.Config, Env: s.Env, Home: s.Home,
		Model: s.Settings.Model, Profile: s.Settings.Profile, Thinking: s.Settings.Thinking,
	})
}

// BorrowOwn completes a stored environment with a server's own credentials: those that
// its user's configuration sends where this one does.
func (s *Setup) BorrowOwn(own config.Env) error {
	server := &Setup{Home: s.Home, Env: own}
	if err := server.addUser(); err != nil {
		return err
	}
	return s.borrow(models.Lend(server.Config, own, s.Config, s.Env), "the daemon")
}

// BorrowFrom completes a stored environment with the credentials that a client has for the same endpoints.
func (s *Setup) BorrowFrom(client config.Env) error {
	return s.borrow(models.Lend(s.Config, client, s.Config, s.Env), "this command")
}

// borrow fails if the loan leaves out something that the session's own client gave it.
func (s *Setup) borrow(lent config.Env, lender string) error {
	missing := slices.DeleteFunc(slices.Clone(s.Settings.Withheld), func(name string) bool { return lent.Get(name) != "" })
	if len(missing) > 0 {
		return fmt.Errorf("it needs %s, which is never stored, and %s has none for that endpoint", strings.Join(missing, " and "), lender)
	}
	s.Env, s.borrowed = slices.Concat(s.Env, lent), true
	return nil
}

// adopt records the choice of models and what may be kept of the environment, and names a model that has no price.
func (s *Setup) adopt(set *models.Set) (unpriced string) {
	if s.Settings.Using = set.Main[0].Info().Name; set.Pin != "" {
		s.Settings.Model = set.Pin
	}
	s.Warnings = append(s.Warnings, set.Warnings...)
	if !s.borrowed {
		s.Settings.Env = slices.DeleteFunc(s.Workspace("").Harmless(), func(v string) bool { return set.Redactor.Text(v) != v })
		s.Settings.withhold(set, s.Env)
	}
	for _, m := range slices.Concat(set.Main, set.Summarize, set.Vision, set.Advisor) {
		if info := m.Info(); info.Price == nil {
			return info.Name
		}
	}
	return ""
}

// withhold notes which variables the models have in env, and would lack in the stored one.
func (s *Settings) withhold(set *models.Set, env config.Env) {
	s.Withheld = slices.DeleteFunc(set.Reads(s.StrandModels...), func(name string) bool { return s.Env.Get(name) == env.Get(name) })
}

// AllowModel checks, as far as it can, that a strand can use the model of that name, and adds it to the settings.
func (s *Session) AllowModel(next *Settings, name string) error {
	if name != "" && !slices.Contains(next.StrandModels, name) {
		next.StrandModels = append(slices.Clip(next.StrandModels), name)
	}
	if name == "" || s.Held() {
		return nil
	}
	next.withhold(s.models, s.env)
	_, err := s.models.Named(name)
	return err
}

func (s *Setup) withModels(agent heddle.Agent, set *models.Set) heddle.Agent {
	retry := s.Config.Retry
	agent.Model, agent.Fallbacks, agent.Summarize, agent.Vision, agent.Models = set.Main[0], set.Main[1:], set.Summarize, set.Vision, set.Named
	agent.CompactAt = s.Config.Compaction.At
	agent.Retry = heddle.Retry{Attempts: retry.Attempts, First: retry.First.Duration, Longest: retry.Longest.Duration, Patience: retry.Patience.Duration}
	return wrapModels(agent, set.Redactor.Model)
}

// wrapModels returns the agent with every model that it may use wrapped.
func wrapModels(agent heddle.Agent, wrap func(model.Model) model.Model) heddle.Agent {
	each := func(chain []model.Model) (wrapped []model.Model) {
		for _, m := range chain {
			wrapped = append(wrapped, wrap(m))
		}
		return wrapped
	}
	named := agent.Models
	agent.Model, agent.Fallbacks, agent.Summarize, agent.Vision = wrap(agent.Model), each(agent.Fallbacks), each(agent.Summarize), each(agent.Vision)
	agent.Models = func(name string) ([]model.Model, error) {
		chain, err := named(name)
		return each(chain), err
	}
	return agent
}
