package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
)

func hooks(ctx context.Context, env Env, _ string) (Result, error) {
	list, err := protocol.HookList.Call(ctx, env.Conn, env.ref())
	if len(list.Hooks)+len(list.Problems) == 0 {
		return notice("There are no hooks; a project's run once `heddle trust` has shown them to you.").unless(err)
	}
	var parts []string
	for _, k := range list.Hooks {
		command := strings.ReplaceAll(transcript.HookCommand(k), "\n", "\n  ")
		parts = append(parts, fmt.Sprintf("%s · up to %gs\n  %s\n  From %s", transcript.HookOccasion(k), k.Timeout, command, k.Source))
	}
	for _, problem := range list.Problems {
		parts = append(parts, "! "+problem)
	}
	return Result{Page: &Page{Title: "Hooks", Text: transcript.Safe(strings.Join(parts, "\n\n"))}}, nil
}
