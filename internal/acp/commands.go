package acp

import (
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// compact is the one command of the terminal's that an editor has too.
const compact = "compact"

// made is called once the editor has a new session's id. It would drop an update that came sooner.
func (a *agent) made(id sdk.SessionId) {
	if s, err := a.session(id); err == nil {
		go s.offerCommands()
	}
}

// offerCommands tells the editor of the slash commands, if they have changed.
func (s *session) offerCommands() {
	ctx, cancel := context.WithTimeout(s.life, comeBack)
	defer cancel()
	commands, err := protocol.CommandList.Call(ctx, s.conn, s.ref)
	commands = slices.DeleteFunc(commands, func(c protocol.Command) bool { return c.Name == compact })
	commands = append(commands, protocol.Command{Name: compact, Description: "Summarise the history, to free the context"})
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || slices.Equal(commands, s.commands) {
		return
	}
	s.commands = commands
	offer := sdk.SessionAvailableCommandsUpdate{AvailableCommands: []sdk.AvailableCommand{}}
	for _, c := range commands {
		available := sdk.AvailableCommand{Name: c.Name, Description: c.Description}
		if c.Hint != "" {
			available.Input = &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: c.Hint}}
		}
		offer.AvailableCommands = append(offer.AvailableCommands, available)
	}
	s.send(sdk.SessionUpdate{AvailableCommandsUpdate: &offer})
}
