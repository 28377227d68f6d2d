package main

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/tui"
)

// The binary has no way to be made to panic, so this one runs the same UI on a host that does.
func TestT3APanicGivesTheTerminalBack(t *testing.T) {
	const variable = "HEDDLE_TEST_PANIC"
	if where := os.Getenv(variable); where != "" {
		approved := make(chan struct{})
		_, err := tui.Run(t.Context(), tui.Config{
			In: os.Stdin, Out: os.Stdout, Environ: os.Environ(),
			Trust: &tui.Trust{Approve: func() error {
				if where == "loop" {
					panic("on purpose")
				}
				close(approved)
				return nil
			}},
			Host: tui.Host{Connect: func(context.Context) (protocol.Conn, error) {
				<-approved
				panic("on purpose")
			}},
		})
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, where := range []string{"loop", "background"} {
		t.Run(where, func(t *testing.T) {
			u := newUser(t, parrot)
			u.env = append(u.env, variable+"="+where, "HEDDLE_TEST_BINARY="+binary, "TMPDIR="+u.home)
			p := u.pane(120, 100, self, "-test.run=^TestT3APanic")
			p.shows(armed)
			p.givenBack(func(p *pane) { p.enter("y") }, 1)
			p.shows("on purpose", "terminal_panic_test.go", "your sessions are safe")
		})
	}
}
