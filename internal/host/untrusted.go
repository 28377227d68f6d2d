package host

import (
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/project"
)

// distrust warns of something that waits for the user's trust.
func (s *Setup) distrust(warnings ...string) {
	s.Warnings, s.Distrust = append(s.Warnings, warnings...), append(s.Distrust, warnings...)
}

func (s *Setup) unguard(err error) { s.Unguarded, s.Warnings = err, append(s.Warnings, err.Error()) }

// addRestrictions takes the guards of a config.toml that is kept, and from one that is skipped what only restricts.
func (s *Setup) addRestrictions() {
	for _, f := range s.Project.InForce(project.Config) {
		if !slices.Contains(s.Project.Kept, f) {
			continue
		} else if c, err := s.Parse(f.File); err != nil {
			s.unguard(fmt.Errorf("what you last trusted no longer reads: %w; run `heddle trust`", err))
		} else {
			guards := c.Restrictions()
			guards.Handlers, guards.Rules = c.Handlers, c.Rules
			s.lay(guards, f.Dir)
		}
	}
	for _, f := range s.Project.Untrusted(project.Config) {
		if c, err := s.Parse(f.File); err != nil {
			s.distrust(fmt.Sprintf("nothing is taken from a broken file, not even what it hides or denies: %v", err))
		} else {
			s.lay(c.Restrictions(), f.Dir)
		}
	}
}

// untrustedSettings returns what only restricts in the settings files that are skipped.
func (s *Setup) untrustedSettings(inForce []config.Claude) (all []config.Claude) {
	for _, f := range s.Project.Untrusted(project.Settings) {
		s.hideEnv(f.File)
		c, err := config.ParseClaude(f.File)
		if f.Problem != "" {
			err = errors.New(f.Path + ": " + f.Problem)
		}
		kept := slices.IndexFunc(inForce, func(c config.Claude) bool { return c.Path == f.Path })
		switch {
		case err != nil && kept < 0:
			s.unguard(fmt.Errorf("%w, or remove it; no session runs without the rules that it may hold", err))
		case err != nil:
			s.distrust(err.Error())
		case kept < 0:
			all = append(all, c.Restrictions(config.Claude{}))
		default:
			all = append(all, c.Restrictions(inForce[kept]))
		}
	}
	return all
}
