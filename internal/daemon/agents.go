package daemon

import "github.com/heddle-agent/heddle/internal/protocol"

func (r *request) stopAgent(req protocol.AgentRef) (protocol.None, error) {
	return r.change(toChange, req.Mutation, func(c *change) error {
		return c.once(func() error { return c.Agents.Stop(req.Agent, r.name()) })
	})
}
