package coding

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/tool"
)

//go:embed todo.md
var todoDescription string

const (
	todoKey      = "todo"
	maxTodos     = 50
	maxTodoBytes = 500
)

// TodoStatus says how far an item has got.
type TodoStatus string

// The statuses.
const (
	Pending    TodoStatus = "pending"
	InProgress TodoStatus = "in_progress"
	Completed  TodoStatus = "completed"
)

// Todo is one item of a task list.
type Todo struct {
	Text   string     `json:"text"`
	Status TodoStatus `json:"status" jsonschema:"pending, in_progress or completed"`
}

// TodoDetails is the [tool.Result.Details] of todo.
type TodoDetails struct {
	Items []Todo `json:"items,omitempty"`
}

func (f *feature) todo() tool.Tool {
	t := define(f, "todo", todoDescription, func(_ context.Context, call tool.Call, list TodoDetails) (reply, error) {
		if list.Items == nil {
			var err error
			if list, err = load[TodoDetails](call.State, todoKey); err != nil {
				return reply{}, err
			}
		}
		text, err := checklist(list.Items)
		if err != nil {
			return reply{}, fmt.Errorf("%w.%s", err, unchanged)
		}
		save(call.State, todoKey, list)
		return reply{text: text, details: list}, nil
	}, tool.ReplaySafe)
	t.Claim = func(json.RawMessage) tool.Claim { return tool.Claim{Resource: todoKey, Write: true} }
	return t
}

// carryTodos keeps the list in view after a compaction.
func carryTodos(_ context.Context, turn *heddle.Turn) (string, error) {
	list, err := load[TodoDetails](turn.State, todoKey)
	if err != nil || len(list.Items) == 0 {
		return "", err
	}
	text, err := checklist(list.Items)
	return "# Your todo list\n\n" + text, err
}

func checklist(items []Todo) (string, error) {
	switch {
	case len(items) == 0:
		return "The list is empty.", nil
	case len(items) > maxTodos:
		return "", fmt.Errorf("there are %d items; merge them into at most %d", len(items), maxTodos)
	}
	marks := map[TodoStatus]string{Pending: "[ ]", InProgress: "[>]", Completed: "[x]"}
	lines := make([]string, len(items))
	for i, item := range items {
		text := strings.Join(strings.Fields(item.Text), " ")
		switch {
		case marks[item.Status] == "":
			return "", fmt.Errorf("item %d has the status %.40q; use pending, in_progress or completed", i+1, item.Status)
		case text == "" || len(item.Text) > maxTodoBytes:
			return "", fmt.Errorf("item %d needs a text of 1 to %d bytes", i+1, maxTodoBytes)
		}
		lines[i] = marks[item.Status] + " " + text
	}
	return strings.Join(lines, "\n"), nil
}
