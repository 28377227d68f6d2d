// Package toolname finds Heddle's tools by the names that files written for Claude Code give them.
package toolname

import (
	"slices"
	"strings"
)

// Match returns those of tools that a name stands for: itself in any case, its
// counterparts, all of a server's for mcp__SERVER, or all that start as NAME* does.
func Match(name string, tools []string) []string {
	name = strings.ToLower(strings.TrimSpace(name))
	start, open := strings.CutSuffix(name, "*")
	if !open && strings.HasPrefix(name, "mcp__") && strings.Count(name, "__") == 1 {
		start, open = name+"__", true
	}
	open = open || name == "mcp" // the tool that searches is of no use without those that it calls
	ours := counterparts(name)
	return slices.DeleteFunc(slices.Clone(tools), func(tool string) bool {
		tool = strings.ToLower(tool)
		return tool != name && !slices.Contains(ours, tool) && (!open || !strings.HasPrefix(tool, start))
	})
}

// Split parts a rule such as "Bash(git diff:*)" into its tool and what it limits that to.
func Split(rule string) (name, only string) {
	name, only, _ = strings.Cut(rule, "(")
	if only = strings.TrimSpace(strings.TrimSuffix(only, ")")); only == "*" {
		only = ""
	}
	return strings.TrimSpace(name), only
}

func counterparts(name string) []string {
	switch name {
	case "read", "ls", "notebookread":
		return []string{"fs_read"}
	case "write":
		return []string{"fs_write"}
	case "edit", "multiedit":
		return []string{"fs_edit"}
	case "bash": // a slow command becomes a job
		return []string{"bash", "job"}
	case "bashoutput", "killshell", "killbash":
		return []string{"job"}
	case "todowrite", "todoread":
		return []string{"todo"}
	case "askuserquestion":
		return []string{"ask"}
	case "task", "agent", "agent_spawn": // children are of no use without these
		return []string{"agent_spawn", "agent_wait", "agent_patch"}
	case "sendmessage":
		return []string{"agent_send"}
	case "skill":
		return []string{"load_skill"}
	}
	return nil
}
