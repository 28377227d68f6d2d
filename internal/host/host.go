// Package host turns configuration into one coding session. It only assembles:
// whatever decides anything lives in a feature.
package host

import (
	"context"
	"errors"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/coding"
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
	facts     *heddle.Facts
}

// Assembly is a session's parts, checked and not yet opened.
type Assembly struct {
	session *Session
	agent   heddle.Agent
	home    home.Dir
	place   home.Session
}

// Model opens the model that the settings name, and fills in the default if they name none.
func (s *Setup) Model() (model.Model, error) {
	set, err := models.Open(context.Background(), models.Request{Config: s.Config, Env: s.Env, Home: s.Home, Model: s.Settings.Model})
	if err != nil {
		return nil, err
	}
	s.Settings.Model = set.Main[0].Info().Name
	return set.Main[0], nil
}

// Assemble builds the agent. An error is one in the configuration, and nothing has been stored.
func (s *Setup) Assemble(m model.Model, place home.Session) (*Assembly, error) {
	guidance, err := s.guidance()
	if err != nil {
		return nil, err
	}
	local, err := workspace.Open(s.Workspace(place.Blobs()))
	if err != nil {
		return nil, err
	}
	tools, err := coding.New(coding.Config{
		Workspace: local, Prompt: s.Config.Prompt.Replace, Append: s.Config.Prompt.Append,
		UserGuidance: guidance, Disable: s.Config.Tools.Disable,
	})
	if err != nil {
		return nil, errors.Join(err, local.Close())
	}
	session := &Session{Settings: s.Settings, Workspace: local}
	own := heddle.Feature{Name: featureName, Open: func(_ *heddle.Session, facts *heddle.Facts) error {
		session.facts = facts
		return nil
	}}
	return &Assembly{session, heddle.Agent{Model: m, Features: []heddle.Feature{own, tools}}, s.Home, place}, nil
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

// Close stops the session's work and then ends every process in its jail.
func (s *Session) Close() error {
	return errors.Join(s.Session.Close(), s.Workspace.Close())
}
