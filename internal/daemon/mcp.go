package daemon

import (
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

func (r *request) listServers(protocol.Ref) ([]record.MCPServer, error) {
	l, err := r.session.get()
	if err != nil {
		return nil, err
	}
	all := l.MCP.Status()
	if r.member != nil {
		for i, s := range all {
			all[i] = record.MCPServer{Name: s.Name, State: s.State, Jailed: s.Jailed, Tools: s.Tools, Prompts: s.Prompts, Resources: s.Resources}
		}
	}
	return all, nil
}

func (r *request) restartServer(req protocol.MCPRef) (protocol.None, error) {
	var l *loaded
	err := r.session.with(toWork, func(loaded *loaded) error {
		if lack := r.session.lacks.Load(); loaded.Held() && lack != nil {
			return protocol.CodeInvalid.Errorf("the session cannot start a server yet: %s", *lack)
		}
		l = loaded
		return nil
	})
	if err != nil {
		return protocol.None{}, err
	}
	return protocol.None{}, protocol.Invalid(l.MCP.Restart(r.ctx, req.Server))
}

// bring gives the session a client's servers, in place of those that another brought. If there are none, those stay.
func (s *session) bring(servers []protocol.MCPServer) {
	if len(servers) == 0 {
		return
	}
	all := config.MCP{}
	for _, each := range servers {
		table := config.Server{Command: each.Command, Env: each.Env, URL: each.URL, Headers: each.Headers, SSE: each.SSE, Source: "the editor"}
		all[each.Name] = table.Map(func(text string) string { return strings.ReplaceAll(text, "$", "$$") }) // they name no variable
	}
	s.brought.Store(&all)
}

const maxLenders = 16

func (s *session) lending() []config.Env {
	if all := s.lenders.Load(); all != nil {
		return *all
	}
	return nil
}

// lendToServers lets the servers borrow from a client what a restart has taken from them. The caller holds mu.
func (s *session) lendToServers(client config.Env) {
	before := s.lending()
	if s.whole || slices.ContainsFunc(before, func(env config.Env) bool { return slices.Equal(env, client) }) {
		return
	}
	// The earliest stay, since servers may be running on their loans.
	now := append(slices.Clip(before[:min(len(before), maxLenders-1)]), client)
	s.lenders.Store(&now)
	if l := s.loaded.Load(); l != nil && !l.Held() {
		l.RenewServers(before, now)
	}
}
