// Package models turns names, roles and keys into the models that a session uses.
package models

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/feature/redact"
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
	// Thinking, if not nil, replaces the level of the main and vision roles' models.
	Thinking *model.Thinking
}

// Set is a session's models. Each role is a fallback chain.
type Set struct {
	// Main is never empty. The others are when their roles are not set.
	Main, Summarize, Vision, Advisor []model.Model
	// Pin is the name to store with the session, so that a choice made from a
	// key does not drift. It is empty when the request or the roles chose.
	Pin string
	// Why says how Main was chosen, such as "from ANTHROPIC_API_KEY".
	Why      string
	Warnings []string
	Secrets  Secrets
	// Redactor knows Secrets.Values, and also the secrets that Named fetches later.
	Redactor *redact.Redactor
	// Telemetry is the headers of [telemetry], as they are sent.
	Telemetry map[string]string

	resolver resolver
	// reads names the variables that the roles' models, and [telemetry], depend on.
	reads   []string
	mu      sync.Mutex
	chains  map[string][]model.Model
	clients map[client]model.Model
}

// client is what makes two uses of a model the same.
type client struct {
	name     string
	thinking model.Thinking
}

// Open connects a session's models, and runs the commands of the secrets that
// they need. It calls no model. An error is one in the configuration.
func Open(ctx context.Context, req Request) (*Set, error) {
	r, err := newResolver(req)
	if err != nil {
		return nil, err
	}
	main, err := r.choose()
	if err != nil {
		return nil, err
	}
	s := &Set{Pin: main.pin, Why: main.why, Secrets: Exposed(req.Config, req.Env), resolver: r, chains: map[string][]model.Model{}, clients: map[client]model.Model{}}
	s.Redactor = redact.New(s.Secrets.Values...)
	o := opening{Set: s}
	if err := o.roles(ctx, main.chain); err != nil {
		return nil, err
	}
	s.Warnings, s.Secrets.Values = o.warnings, append(s.Secrets.Values, o.fetched...)
	return s, nil
}

// Named returns the chain of a role, or the one model of that name, and the
// same on every call. A role that is not set is served by Main. The first call
// for a name may run a secret's command.
func (s *Set) Named(name string) ([]model.Model, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	names, isRole := s.resolver.roles.Chain(name)
	switch chain, opened := s.chains[name]; {
	case len(chain) > 0:
		return chain, nil
	case opened, isRole && len(names) == 0:
		return s.Main, nil
	case !isRole:
		names = []string{name}
	}
	o, ctx := opening{Set: s}, context.Background() // a command has its own time limit
	specs, err := o.plan(name, names)
	if err != nil {
		return nil, err
	}
	s.resolver.store.Fetch(ctx, o.wanted)
	chain, err := o.chain(ctx, name, specs)
	for _, warning := range o.warnings {
		slog.Warn(warning)
	}
	return chain, err
}

// opening gathers what there is to fetch and to say while chains are opened.
type opening struct {
	*Set
	wanted, fetched, warnings []string
}

func (o *opening) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(o.warnings, text) {
		o.warnings = append(o.warnings, text)
	}
}

// roles opens what any run may need, with all its commands running at once.
func (o *opening) roles(ctx context.Context, main []string) (err error) {
	r := o.resolver
	roles := []struct {
		name  string
		names []string
		into  *[]model.Model
	}{
		{config.Main, main, &o.Main}, {config.Summarize, r.roles.Summarize, &o.Summarize},
		{config.Vision, r.roles.Vision, &o.Vision}, {config.Advisor, r.roles.Advisor, &o.Advisor},
	}
	plans := make([][]spec, len(roles))
	for i, role := range roles {
		if plans[i], err = o.plan(role.name, role.names); err != nil {
			return err
		}
		for _, s := range plans[i] {
			o.reads = append(o.reads, r.reads(s)...)
		}
	}
	headers := r.Config.Telemetry.Headers
	o.reads = append(o.reads, headers.Names()...)
	if err := r.lacksHeader("[telemetry]", headers); err != nil {
		return err
	}
	r.store.Fetch(ctx, append(o.wanted, headers.Names()...))
	for i, role := range roles {
		if *role.into, err = o.chain(ctx, role.name, plans[i]); err != nil {
			return err
		}
	}
	values, err := o.values(ctx, headers.Names())
	o.Telemetry = headers.Expand(func(name string) string { return values[name] })
	return err
}

// plan describes a chain's models, and notes the names that they need.
func (o *opening) plan(role string, names []string) ([]spec, error) {
	r := o.resolver
	var specs []spec
	for i, name := range names {
		s, err := r.describe(name)
		if err != nil {
			return nil, err
		}
		if err = r.lacks(s); err == nil && role == config.Vision && s.info.TextOnly {
			err = fmt.Errorf("model %s cannot see images; if it can, set vision = true in its table", name)
		}
		if err != nil {
			if err := o.leaveOut(role, i, err); err != nil {
				return nil, err
			}
		} else if !slices.ContainsFunc(specs, func(earlier spec) bool { return earlier.info.Name == s.info.Name }) {
			specs, o.wanted = append(specs, s), append(o.wanted, s.names()...)
		}
	}
	return specs, nil
}

// leaveOut goes on without a chain's model, unless it is the one that was asked
// for. Runs can do without the whole of the summarize, vision and advisor roles.
func (o *opening) leaveOut(role string, place int, why error) error {
	if place == 0 && role != config.Summarize && role != config.Vision && role != config.Advisor {
		return why
	}
	o.warn("left out of the %s role: %v", role, why)
	return nil
}

func (o *opening) chain(ctx context.Context, role string, specs []spec) ([]model.Model, error) {
	var chain []model.Model
	for i, s := range specs {
		if level := o.resolver.Thinking; level != nil && (role == config.Main || role == config.Vision) {
			if s.canReason {
				s.info.Thinking = *level
			} else if *level != model.ThinkingDefault && *level != model.ThinkingOff {
				o.warn("%s does not reason, so it is given no thinking level; if it does, set thinking in its table", s.info.Name)
			}
		}
		if m, err := o.open(ctx, s); err == nil {
			chain = append(chain, m)
		} else if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err := o.leaveOut(role, i, err); err != nil {
			return nil, err
		}
	}
	o.chains[role] = chain
	return chain, nil
}

func (o *opening) open(ctx context.Context, s spec) (model.Model, error) {
	key := client{s.info.Name, s.info.Thinking}
	if m, ok := o.clients[key]; ok {
		return m, nil
	}
	values, err := o.values(ctx, s.names())
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", s.info.Name, err)
	}
	m, err := o.resolver.connect(s, values)
	if err != nil {
		return nil, err
	}
	if o.clients[key] = m; s.assumed != "" {
		o.warn("%s", s.assumed)
	}
	return m, nil
}

// values looks names up, and has the redactor learn what a command printed.
func (o *opening) values(ctx context.Context, names []string) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range names {
		value, err := o.resolver.store.Get(ctx, name)
		if err != nil {
			return nil, err
		}
		if values[name] = value; o.resolver.Config.Secrets[name] != nil {
			o.Redactor.Add(value)
			o.fetched = append(o.fetched, value)
		}
	}
	return values, nil
}
