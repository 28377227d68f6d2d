package subagents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/frame"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

const patchDescription = "Act on an agent's worktree changes: show, apply, force (over conflicts) or discard."

type patchArgs struct {
	Action string `json:"action"`
	Handle string `json:"handle"`
}

func (a *Agents) patchTool() tool.Tool {
	return tool.Func(patchTool, patchDescription, a.patch, tool.ReplaySafe, tool.Exclusive, offered(a.leads))
}

func (a *Agents) patch(ctx context.Context, in patchArgs) (tool.Result, error) {
	call, action := tool.CallFrom(ctx), strings.ToLower(strings.TrimSpace(in.Action))
	c, err := a.descendant(call.Strand, in.Handle)
	switch {
	case !slices.Contains([]string{"show", "apply", "force", "discard"}, action):
		return tool.Result{}, fmt.Errorf("there is no action %.40q; use show, apply, force or discard", in.Action)
	case err != nil:
		return tool.Result{}, err
	case !c.Isolated:
		return tool.Result{}, fmt.Errorf("agent %s has no worktree of its own, so its changes are already in place", c.Name)
	case action != "show" && a.info(c.Name).Open != "":
		return tool.Result{}, fmt.Errorf("agent %s is still working; wait for it, or stop it", c.Name)
	case action != "show" && action != "discard" && !writes(a.info(call.Strand).Config.Tools):
		return tool.Result{}, errors.New("you have no tool that changes files, so you cannot apply a patch")
	}
	changes, err := a.changes(ctx, c.Name)
	switch {
	case err != nil:
		return tool.Result{}, err
	case empty(changes):
		return tool.Text("Agent " + c.Name + " has no changes left to apply."), nil
	case action == "show":
		return tool.Text(diffs(c, changes, share(call.Room, 1))), nil
	case action == "discard":
		return tool.Text("Discarded the changes to " + count(changes) + "."), a.discard(ctx, c.Name)
	}
	return a.apply(ctx, c, workspace.Merge{Key: call.Key, Tree: c.Tree, Force: action == "force"})
}

func writes(tools []string) bool {
	return tools == nil || slices.ContainsFunc(tools, func(name string) bool { return name == "fs_write" || name == "fs_edit" || name == "bash" })
}

func (a *Agents) apply(ctx context.Context, c child, merge workspace.Merge) (tool.Result, error) {
	files, err := a.config.Workspace()
	if err != nil {
		return tool.Result{}, err
	}
	done, err := files.Merge(ctx, merge)
	if err != nil {
		return tool.Result{}, err
	}
	list := frame.Data(source(c.Name), shorten(listing(done), maxReports/10))
	// What the tree still has is the judge, and an empty one is removed.
	left, err := a.changes(ctx, c.Name)
	if err != nil || empty(left) {
		return withDiff(tool.Text("Applied the changes to "+count(done)+":\n"+list), done), err
	}
	return tool.Errorf("Could not apply the changes to %s.\n%s\nAny others are applied. The agent's versions are under %s. "+
		"Merge them by hand and discard the patch, or use force to take them whole.", count(left), list, c.Worktree), nil
}

// withDiff lets front ends show a merge as they do an edit.
func withDiff(result tool.Result, done record.FileChanges) tool.Result {
	var diff strings.Builder
	for _, f := range done.Files {
		if diff.Len()+len(f.Diff) <= maxReports {
			diff.WriteString(f.Diff)
		}
	}
	result.Details, _ = json.Marshal(map[string]string{"diff": diff.String()}) // strings cannot fail
	return result
}

func empty(changes record.FileChanges) bool { return len(changes.Files)+len(changes.Uncovered) == 0 }

func count(changes record.FileChanges) string {
	if n := len(changes.Files) + len(changes.Uncovered); n != 1 {
		return fmt.Sprint(n, " files")
	}
	return "1 file"
}

func listing(changes record.FileChanges) string {
	var lines []string
	for _, f := range changes.Files {
		text := fmt.Sprintf("%s %s", f.Action, line(f.Path, 500))
		if f.Conflict != "" {
			text = "CONFLICT " + text + ": " + f.Conflict
		}
		lines = append(lines, text)
	}
	for _, u := range changes.Uncovered {
		lines = append(lines, "CANNOT APPLY "+line(u.Path, 500)+": "+u.Why)
	}
	return strings.Join(lines, "\n")
}

func diffs(c child, changes record.FileChanges, room int) string {
	parts := []string{listing(changes)}
	for _, f := range changes.Files {
		parts = append(parts, "## "+line(f.Path, 500)+"\n"+cmp.Or(strings.TrimRight(f.Diff, "\n"), "(no diff to show)"))
	}
	text := strings.Join(parts, "\n\n")
	return fmt.Sprintf("Changes to %s, which you can read whole under %s:\n%s", count(changes), c.Worktree, frame.Data(source(c.Name), shorten(text, room)))
}

// summary ends a child's report with what it, and those below it, have changed and nobody has applied.
func (a *Agents) summary(ctx context.Context, name string, room int) (text string) {
	for _, c := range slices.Backward(append([]child{a.get(name)}, a.below(name)...)) {
		if c.Tree == "" {
			continue
		}
		switch changes, err := a.changes(ctx, c.Name); {
		case err != nil:
			text += fmt.Sprintf("\nThe changes of agent %s, in %s, cannot be read: %v", c.Name, c.Worktree, err)
		case !empty(changes):
			text += fmt.Sprintf("\nAgent %s changed %s in its worktree. Nothing is applied until you use %s.\n%s",
				c.Name, count(changes), patchTool, frame.Data(source(c.Name), shorten(listing(changes), min(room, 4000))))
		case c.Name == name:
			text += "\nIt changed no files."
		}
	}
	return text
}

func (c child) unapplied() string {
	if c.Tree == "" {
		return ""
	}
	return " Its changes are not applied; see " + patchTool + "."
}

// remind keeps a run from ending with a patch forgotten. It does so once for each report, since leaving one may be right.
func (a *Agents) remind(ctx context.Context, turn *heddle.Turn) (bool, error) {
	them, err := a.known(turn.Strand, turn.State)
	var names []string
	for _, c := range them {
		if c.Tree == "" {
			continue
		}
		key, info := "reminded/"+c.Name, a.info(c.Name)
		mark, failed := turn.State.Get(key)
		if err = cmp.Or(err, failed); info.Open != "" || mark == string(info.Last) || a.queued(turn.Strand, c) {
			continue
		}
		if changes, unread := a.changes(ctx, c.Name); unread != nil || !empty(changes) {
			names = append(names, c.Name)
			turn.State.Set(key, string(info.Last))
		}
	}
	if names != nil {
		turn.Note("These agents' changes are still only in their worktrees: " + strings.Join(names, ", ") +
			". Apply or discard each with " + patchTool + ", or else give your answer again and say that they are not applied.")
	}
	return names != nil, err
}
