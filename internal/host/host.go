// Package host turns configuration into one coding session. It only assembles:
// whatever decides anything lives in a feature.
package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/feature/images"
	"github.com/heddle-agent/heddle/internal/feature/redact"
	"github.com/heddle-agent/heddle/internal/feature/schema"
	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/internal/models"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/workspace"
)

// Session is an open coding session.
type Session struct {
	*heddle.Session
	Settings  Settings
	Workspace *workspace.Local

	facts    *heddle.Facts
	schema   atomic.Pointer[schema.Schema]
	redactor *redact.Redactor
	// side is the most pixels that an image may have along a side.
	side int
}

// Assembly is a session's parts, checked and not yet opened.
type Assembly struct {
	// Why says how the model was chosen.
	Why string

	session *Session
	agent   heddle.Agent
	home    home.Dir
	place   home.Session
}

// Models opens the models that the settings come to.
func (s *Setup) Models(ctx context.Context) (*models.Set, error) {
	return models.Open(ctx, models.Request{
		Config: s.Config, Env: s.Env, Home: s.Home,
		Model: s.Settings.Model, Profile: s.Settings.Profile, Thinking: s.Settings.Thinking,
	})
}

// Assemble builds the agent, on standIn if that is not nil. An error is one in the
// configuration, and nothing has been stored.
func (s *Setup) Assemble(ctx context.Context, place home.Session, standIn model.Model) (_ *Assembly, err error) {
	set := &models.Set{Main: []model.Model{standIn}, Redactor: redact.New()}
	if standIn == nil {
		if set, err = s.Models(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.adopt(set); err != nil {
		return nil, err
	}
	session := &Session{Settings: s.Settings, redactor: set.Redactor, side: images.Side(slices.Concat(set.Main, set.Vision)...)}
	if err := session.SetOutputSchema(s.Settings.OutputSchema); err != nil {
		return nil, err
	}
	policy := s.Workspace(place.Blobs())
	policy.Secrets, policy.Redact = append(policy.Secrets, set.Secrets.Names...), session.redactor.Writer
	if session.Workspace, err = workspace.Open(policy); err != nil {
		return nil, err
	}
	features, err := s.features(session, place)
	if err != nil {
		return nil, errors.Join(err, session.Workspace.Close())
	}
	retry := s.Config.Retry
	agent := heddle.Agent{
		Model: set.Main[0], Fallbacks: set.Main[1:], Summarize: set.Summarize, Vision: set.Vision, Models: set.Named,
		Features: features, CompactAt: s.Config.Compaction.At,
		Retry: heddle.Retry{Attempts: retry.Attempts, First: retry.First.Duration, Longest: retry.Longest.Duration, Patience: retry.Patience.Duration},
	}
	if agent, err = s.observe(wrapModels(agent, set.Redactor.Model), place.ID, set); err != nil {
		return nil, errors.Join(err, session.Workspace.Close())
	}
	return &Assembly{Why: set.Why, session: session, agent: agent, home: s.Home, place: place}, nil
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

// adopt records the choice of models, unless a limit cannot be kept with them.
func (s *Setup) adopt(set *models.Set) error {
	for _, m := range slices.Concat(set.Main, set.Summarize, set.Vision) {
		if info := m.Info(); s.Settings.MaxCost > 0 && info.Price == nil {
			return fmt.Errorf("--max-cost needs a price for %s; give it prices in a [models] table, or lift the limit with --max-cost 0", info.Name)
		}
	}
	if s.Settings.Using = set.Main[0].Info().Name; set.Pin != "" {
		s.Settings.Model = set.Pin
	}
	s.Warnings = append(s.Warnings, set.Warnings...)
	return nil
}

// Open opens the session, paused, creating it if it is new.
func (a *Assembly) Open(ctx context.Context) (_ *Session, err error) {
	s := a.session
	if err = a.home.Create(a.place); err == nil {
		s.Workspace.Warm() // beside the store's syncs
		s.Session, err = heddle.Open(ctx, a.place.File(), a.agent, heddle.Paused)
	}
	if err != nil {
		return nil, errors.Join(err, s.Workspace.Close())
	}
	return s, nil
}

// Clean makes an input fit to be stored: free of secrets, and with images that the models take.
func (s *Session) Clean(parts []model.Part) ([]model.Part, error) {
	return images.Fit(s.redactor.Parts(parts), s.side)
}

// Close stops the session's work and then ends every process in its jail.
func (s *Session) Close() error {
	return errors.Join(s.Session.Close(), s.Workspace.Close())
}
