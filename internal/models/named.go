package models

import (
	"maps"
	"slices"

	"github.com/heddle-agent/heddle/internal/config"
)

// SetUp lists the names that the user has given [Set.Named] a meaning for: the roles
// that are set, besides main, and the models in any role or table. id gives each model's ID.
func (s *Set) SetUp() (names []string, id map[string]string) {
	r := s.resolver
	var all []string
	for _, role := range config.RoleNames() {
		chain, _ := r.roles.Chain(role)
		if all = append(all, chain...); len(chain) > 0 && role != config.Main {
			names = append(names, role)
		}
	}
	id = map[string]string{}
	for _, name := range append(all, slices.Sorted(maps.Keys(r.Config.Models))...) {
		if _, listed := id[name]; !listed {
			names, id[name] = append(names, name), name
		}
		if table, defined := r.Config.Models[name]; defined {
			id[name] = table.ID
		}
	}
	return names, id
}
