// Package command is the terminal's slash commands: requests to the server in, a [Result] out. It draws nothing.
package command

import (
	"context"
	"fmt"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// Env is what a command knows of its front end. It is a copy, so it can be used on any goroutine.
type Env struct {
	Conn            protocol.Conn
	Session, Strand string
	// Dir is the client's own directory, and Environ its environment.
	Dir     string
	Environ []string
	Role    protocol.Role
	State   protocol.State
	// Keys is the table of keys that /help shows, as plain lines.
	Keys string
	// Models lists those that /model offers. It may be nil.
	Models func(context.Context) ([]Model, error)
}

// Model is one that a session could use.
type Model struct {
	// Name is as --model takes it.
	Name string
	// Detail is a few words on it, such as its window and price, or what it lacks.
	Detail string
	// Usable says that its credentials are there.
	Usable bool
}

// Command is one slash command.
type Command struct {
	// Name has no slash. Args is how its arguments are written, in brackets if they are optional.
	Name, Args, Help string
	Run              func(ctx context.Context, env Env, args string) (Result, error)
}

// All lists the commands.
func All() []Command {
	return []Command{{"quit", "", "Leave", func(context.Context, Env, string) (Result, error) { return Result{Quit: true}, nil }}}
}

// Run runs a line that starts with a slash.
func Run(ctx context.Context, env Env, line string) (Result, error) {
	for _, c := range All() {
		if "/"+c.Name == line {
			return c.Run(ctx, env, "")
		}
	}
	return Result{}, fmt.Errorf("there is no command %.40q", line)
}
