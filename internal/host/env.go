package host

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/servers"
)

func isCredential(name, value string) bool {
	return len(servers.Credentials(map[string]string{name: value})) > 0
}

// hideEnv has the credentials in a settings file's env redacted, whether or not it is trusted.
func (s *Setup) hideEnv(f config.File) {
	s.Config.Redact = append(s.Config.Redact, servers.Credentials(config.ClaudeEnv(f))...)
}

// addEnv gives commands and hooks a settings file's env. As with the user's own
// environment, a credential stays out unless [sandbox] env names it.
func (s *Setup) addEnv(c config.Claude) {
	var withheld []string
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if !isCredential(name, c.Env[name]) || slices.Contains(s.Config.Sandbox.Env, name) {
			s.guards.env = append(s.guards.env, name+"="+c.Env[name])
		} else if !strings.HasPrefix(name, "ANTHROPIC_") { // which is Claude Code's own
			withheld = append(withheld, name)
		}
	}
	if len(withheld) > 0 {
		s.guards.Problems = append(s.guards.Problems, fmt.Sprintf(
			"%s: commands and hooks do not get the credentials in env (%s); to give them one, name it in [sandbox] env", c.Path, strings.Join(withheld, ", ")))
	}
}

// explainEnv has a line for each variable, and returns those that are no credentials.
func explainEnv(env map[string]string) (lines []string, harmless map[string]string) {
	harmless = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if isCredential(name, env[name]) {
			lines = append(lines, fmt.Sprintf("has the credential %s, for commands and hooks only if [sandbox] env names it", name))
		} else {
			lines, harmless[name] = append(lines, fmt.Sprintf("sets %s=%s for commands and hooks", name, env[name])), env[name]
		}
	}
	return lines, harmless
}
