// Package secrets finds credentials by name: from the command that [secrets]
// gives for the name, or else from the environment.
package secrets

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/heddle-agent/heddle/internal/config"
)

// Store runs each command at most once. It is safe for concurrent use.
type Store struct {
	commands map[string][]string
	env      config.Env

	mu      sync.Mutex
	results map[string]func() (string, error)
}

// New runs nothing.
func New(commands map[string][]string, env config.Env) *Store {
	return &Store{commands: commands, env: env, results: map[string]func() (string, error){}}
}

// Has reports whether a name has a command or a value. It runs nothing.
func (s *Store) Has(name string) bool {
	return s.commands[name] != nil || strings.TrimSpace(s.env.Get(name)) != ""
}

// Get returns a name's value, which is empty for a variable that is not set.
func (s *Store) Get(ctx context.Context, name string) (string, error) {
	argv := s.commands[name]
	if argv == nil {
		return strings.TrimSpace(s.env.Get(name)), nil
	}
	s.mu.Lock()
	if s.results[name] == nil {
		s.results[name] = sync.OnceValues(func() (string, error) { return run(ctx, argv, s.env) })
	}
	result := s.results[name]
	s.mu.Unlock()
	value, err := result()
	if err != nil {
		return "", fmt.Errorf("the command for the secret %s, %s, %w; run it yourself to see why", name, argv[0], err)
	}
	return value, nil
}

// Fetch runs the names' commands at the same time, and leaves their outcomes for Get.
func (s *Store) Fetch(ctx context.Context, names []string) {
	var running sync.WaitGroup
	for _, name := range names {
		if s.commands[name] != nil {
			running.Go(func() { _, _ = s.Get(ctx, name) })
		}
	}
	running.Wait()
}
