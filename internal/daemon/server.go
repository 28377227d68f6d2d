// Package daemon is the protocol's server: it finds, opens and serves the
// sessions of one state directory.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/internal/host"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/model"
)

// Server implements [protocol.Server].
type Server struct {
	Home home.Dir
	// Model, if set, stands in for whatever model a session would use.
	Model model.Model

	mu   sync.Mutex
	open map[string]*resident
}

var _ protocol.Server = (*Server)(nil)

// resident is an open session.
type resident struct {
	// mu makes each input one step with the settings that are stored beside it.
	mu sync.Mutex
	*host.Session
}

// Open implements [protocol.Server].
func (s *Server) Open(ctx context.Context, req protocol.OpenRequest) (protocol.Opened, error) {
	place, settings, err := s.choose(ctx, req)
	if err != nil {
		return protocol.Opened{}, err
	}
	if settings, err = withOptions(settings, req.Options); err != nil {
		return protocol.Opened{}, protocol.Invalid(err)
	}
	setup, err := host.Load(s.Home, req.Env, settings)
	if err != nil {
		return protocol.Opened{}, protocol.Invalid(err)
	}
	assembly, err := setup.Assemble(ctx, place, s.Model)
	if err != nil {
		return protocol.Opened{}, protocol.Invalid(err)
	}
	session, err := assembly.Open(ctx)
	if errors.Is(err, heddle.ErrLocked) {
		return protocol.Opened{}, fmt.Errorf("session %s: %w", place.ID, heddle.ErrLocked)
	} else if err != nil {
		return protocol.Opened{}, err
	}
	opened := protocol.Opened{ID: place.ID, Workspace: session.Settings.Workspace, Model: session.Settings.Using, Why: assembly.Why, Warnings: setup.Warnings}
	if err := locate(session, &opened); err != nil {
		return protocol.Opened{}, errors.Join(err, session.Close())
	}
	if session.Settings.NoSandbox {
		opened.Warnings = append(opened.Warnings, "the jail is off (--no-sandbox): commands run with all your rights")
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[string]*resident{}
	}
	s.open[place.ID] = &resident{Session: session}
	return opened, nil
}

// locate says how far a session has got.
func locate(session *host.Session, opened *protocol.Opened) error {
	main, err := session.Info()
	if err != nil || main.Leaf == 0 {
		return err
	}
	opened.Interrupted = main.Open
	if opened.LastEntry, err = session.LastEntry(); err == nil {
		opened.Last, err = session.Outcome(main.Last)
	}
	return err
}

// choose finds the session that a request means, and the settings that it starts from.
func (s *Server) choose(ctx context.Context, req protocol.OpenRequest) (home.Session, host.Settings, error) {
	if req.Session == "" && !req.Continue {
		root, err := home.Workspace(req.Dir)
		return s.Home.NewSession(root), host.Settings{Workspace: root, Created: time.Now().UTC()}, protocol.Invalid(err)
	}
	found, err := s.find(ctx, req.Session, req.Dir)
	if err != nil {
		return home.Session{}, host.Settings{}, err
	}
	return found.place, found.settings, found.Close()
}

func withOptions(s host.Settings, o protocol.Options) (_ host.Settings, err error) {
	if o.Profile != nil {
		s.Model = ""
	}
	if o.Thinking != nil {
		if s.Thinking = o.Thinking; *o.Thinking == model.ThinkingDefault {
			s.Thinking = nil
		}
	}
	override(&s.Model, o.Model)
	override(&s.Profile, o.Profile)
	override(&s.Config, o.Config)
	override(&s.MaxSteps, o.MaxSteps)
	override(&s.MaxCost, o.MaxCost)
	override(&s.Network, o.Network)
	override(&s.NoSandbox, o.NoSandbox)
	override(&s.AllowHome, o.AllowHome)
	s.Workspace, err = relocate(s.Workspace, o.Workspace)
	return s, err
}

// relocate follows a project that has moved, and refuses any other change of workspace.
func relocate(stored string, given *string) (string, error) {
	_, gone := home.Workspace(stored)
	if given == nil && gone != nil {
		return "", fmt.Errorf("the session's workspace %s is gone; if it has moved, say where with -C", stored)
	} else if given == nil {
		return stored, nil
	}
	root, err := home.Workspace(*given)
	if err == nil && gone == nil && root != stored {
		err = fmt.Errorf("the session belongs to %s; leave out -C, or start a new session", stored)
	}
	return root, err
}

func override[T any](setting, given *T) {
	if given != nil {
		*setting = *given
	}
}

func (s *Server) resident(id string) (*resident, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.open[id]; r != nil {
		return r, nil
	}
	return nil, protocol.Invalid(fmt.Errorf("session %q is not open; open it first", id))
}

// Close implements [protocol.Server].
func (s *Server) Close(_ context.Context, id string) error {
	s.mu.Lock()
	r := s.open[id]
	delete(s.open, id)
	s.mu.Unlock()
	if r == nil {
		return nil
	}
	return r.Close()
}
