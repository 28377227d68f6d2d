package demo

import (
	"context"
	"time"

	"github.com/heddle-agent/heddle/coding"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
)

const summary = "## Fixed\n\n" +
	"`slug` made **each** space or punctuation mark a hyphen. Now a whole run of them becomes one:\n\n" +
	"```sh\nslug \"Over, Under... Over!\"   # over-under-over\n```\n\n" +
	"- All three tests pass.\n" +
	"- `/diff` shows the change, and `/rewind` takes it back."

const encore = "I'm only a script, so that was all that I can do. The rest is real: try `/diff`, `/help` or `!sh test.sh`.\n\n" +
	"For real work, leave with Ctrl+D and run `heddle` in a project of your own."

// Tour is [Model] for a person to watch. It also thinks aloud and keeps a list, and it takes its time.
func Tour() model.Model {
	steps := fix()
	steps[0].Reasoning = "I don't know yet which test fails. AGENTS.md says how to run them, so I'll start there."
	steps[3].Reasoning = "A comma and a space are two matches, and so two hyphens. Basic sed has no +, but it does have a counted repeat."
	steps[5].say = summary
	tour := []step{plan(0, false), steps[0], plan(1, true), steps[1], steps[2], steps[3], plan(2, false), steps[4], plan(3, false), steps[5]}
	tour[3].afterFailure = false
	last := len(tour) - 1
	return paced{scripted.Func(func(_ context.Context, req model.Request) scripted.Turn {
		if n := scripted.Replies(req); n <= last {
			return tour[n].after(req)
		}
		return scripted.Say(encore)
	})}
}

// plan is a step that writes the todo list, with so many items done.
func plan(done int, afterFailure bool) step {
	var list coding.TodoDetails
	for i, text := range []string{"See which test fails", "Fix the cause", "Run the tests again"} {
		item := coding.Todo{Text: text, Status: coding.Pending}
		if i < done {
			item.Status = coding.Completed
		} else if i == done {
			item.Status = coding.InProgress
		}
		list.Items = append(list.Items, item)
	}
	return step{afterFailure: afterFailure, Turn: scripted.Call("todo", list)}
}

// paced streams at the speed of a real model.
type paced struct{ model.Model }

func (p paced) Generate(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	wait := func(d time.Duration) {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	wait(400 * time.Millisecond)
	reply, err := p.Model.Generate(ctx, req, func(d model.Delta) {
		if wait(35 * time.Millisecond); emit != nil {
			emit(d)
		}
	})
	if ctx.Err() != nil {
		return model.Reply{}, ctx.Err()
	}
	return reply, err
}
