package models

import (
	"context"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/model"
)

// Request says which models a session wants.
type Request struct {
	Config config.Config
	Env    config.Env
	Home   home.Dir
	// Model pins the main role to one model, and Profile names a [profiles] table.
	Model, Profile string
	// Thinking, if not nil, replaces the level of the main role's models.
	Thinking *model.Thinking
}

// Set is a session's models. Each role is a fallback chain.
type Set struct {
	// Main is never empty. The others are when their roles are not set.
	Main, Summarize, Vision []model.Model
	// Pin is the name to store with the session, so that a choice made from a
	// key does not drift. It is empty when the request or the roles chose.
	Pin string
	// Why says how Main was chosen, such as "from ANTHROPIC_API_KEY".
	Why      string
	Warnings []string
	Secrets  Secrets
	// Telemetry is the headers of [telemetry], as they are sent.
	Telemetry map[string]string

	req Request
}

// Secrets is what must stay out of a session.
type Secrets struct {
	// Names are variables for the jail to drop, and Values text to redact.
	Names, Values []string
}

// Open connects a session's models. It calls none of them.
func Open(_ context.Context, req Request) (_ *Set, err error) {
	s := &Set{req: req, Secrets: Secrets{Names: SecretNames(req.Config)}}
	name := req.Model
	if name == "" {
		if name, err = choose(req.Config, req.Env); err != nil {
			return nil, err
		} else if len(req.Config.Roles.Main) == 0 {
			s.Pin = name
		}
	}
	s.Main, err = s.Named(name)
	return s, err
}

// Named returns the chain of a role, or the one model of that name.
func (s *Set) Named(name string) ([]model.Model, error) {
	if _, ok := s.req.Config.Roles.Chain(name); ok {
		return s.Main, nil
	}
	m, err := open(name, s.req.Config, s.req.Env)
	return []model.Model{m}, err
}

// SecretNames is the Names of a Set's Secrets, for a jail that needs no model.
func SecretNames(c config.Config) []string {
	var names []string
	for _, m := range c.Models {
		if m.APIKeyEnv != "" {
			names = append(names, m.APIKeyEnv)
		}
	}
	return names
}

// Providers lists what PROVIDER may be.
func Providers() []string { return []string{"anthropic", "openai", "openai-chat"} }
