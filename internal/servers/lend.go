package servers

import (
	"slices"

	"github.com/heddle-agent/heddle/internal/config"
)

// Borrow returns the variables that a server names and env lacks, from the first lender that has any and
// agrees with env on the others. So no credential goes to an address but the one that its lender would use.
func Borrow(s config.Server, env config.Env, lenders []config.Env) (lent config.Env) {
	names := s.Variables()
	for _, lender := range lenders {
		if slices.ContainsFunc(names, func(name string) bool {
			return env.Get(name) != "" && env.Get(name) != lender.Get(name) && name != "PWD"
		}) {
			continue
		}
		for _, name := range names {
			if value := lender.Get(name); value != "" && env.Get(name) == "" {
				lent = append(lent, name+"="+value)
			}
		}
		if lent != nil {
			break
		}
	}
	return lent
}
