package host

import (
	"context"

	"github.com/heddle-agent/heddle/internal/slash"
)

// Commands lists the slash commands of the owner, or of a member. A feature that has some adds its source here.
func (s *Session) Commands(ctx context.Context, owner bool) slash.Menu {
	return slash.Gather(ctx, owner, s.Skills.Commands, s.prompts)
}
