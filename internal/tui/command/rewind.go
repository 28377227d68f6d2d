package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/client"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

func diff(ctx context.Context, env Env, _ string) (Result, error) {
	changes, err := protocol.SessionDiff.Call(ctx, env.Conn, env.ref())
	lines := transcript.Files(changes, true, false)
	if len(lines) == 0 {
		return Result{Notice: "The session has changed no file."}.unless(err)
	}
	title := "Changes"
	if len(changes.Files) > 0 {
		title += " to " + transcript.Count(len(changes.Files), "file")
	}
	return Result{Page: &Page{Title: title, Text: strings.Join(lines, "\n"), Form: Diff}}, nil
}

func rewind(ctx context.Context, env Env, entry string) (Result, error) {
	if entry == "" {
		return preview(ctx, env, env.backTo(nil))
	}
	to, err := strconv.ParseUint(entry, 10, 63)
	if err != nil {
		return Result{}, fmt.Errorf("%.40q is not the number of an entry; /tree lets you choose one", entry)
	}
	return preview(ctx, env, env.backTo(new(record.EntryID(to))))
}

func undo(ctx context.Context, env Env, _ string) (Result, error) {
	r, err := preview(ctx, env, protocol.RewindRequest{StrandRef: env.strandRef(), Undo: true})
	if protocol.CodeOf(err) == protocol.CodeInvalid {
		err = fmt.Errorf("%w; /rewind takes back the last input", err)
	}
	return r, err
}

func (e Env) backTo(to *record.EntryID) protocol.RewindRequest {
	return protocol.RewindRequest{StrandRef: e.strandRef(), To: to, Conversation: true, Files: true}
}

// preview shows what a rewind would do, and offers each way of doing it.
func preview(ctx context.Context, env Env, req protocol.RewindRequest) (Result, error) {
	plan, err := protocol.RewindPreview.Call(ctx, env.Conn, req)
	if err != nil {
		return Result{}, err
	}
	plan.Refusal = Advice(plan.Refusal, env.Session)
	page := &Page{Title: "Rewind", Text: planText(req, plan), Form: Diff}
	offer := func(key, label string, conversation, files bool) {
		req, plan := req, plan
		if req.Conversation, req.Files = conversation, files; !req.Undo && !files {
			plan.Files = record.FileChanges{}
		}
		env.offer(page, protocol.Operator, key, label, func(ctx context.Context) (Result, error) { return apply(ctx, env, req, plan) })
	}
	switch {
	case plan.Refusal != "":
	case req.Undo:
		offer("r", "go ahead", false, false)
	case len(plan.Files.Files) == 0:
		offer("r", "rewind", true, true)
	default:
		offer("r", "rewind both", true, true)
		offer("c", "conversation only", true, false)
		offer("f", "files only", false, true)
	}
	if plan.Refusal == "" && transcript.LeavesConflicts(req, plan) {
		forced := req
		if forced.Force = true; !req.Undo {
			forced.To = &plan.To
		}
		env.offer(page, protocol.Delegate, "o", "overwrite conflicts…", func(ctx context.Context) (Result, error) { return preview(ctx, env, forced) })
	}
	if req.Undo {
		page.Title = "Undo"
	} else {
		env.offer(page, protocol.Owner, "b", "fork instead", func(ctx context.Context) (Result, error) { return forkAt(ctx, env, plan.To, plan.Input) })
	}
	return Result{Page: page}, nil
}

// planText has the whole list of files before any diff, so that no conflict is off the screen below one.
func planText(req protocol.RewindRequest, plan protocol.Rewound) string {
	const maxQuoted = 3
	if lines := strings.SplitN(strings.TrimSpace(plan.Input), "\n", maxQuoted+1); len(lines) > maxQuoted {
		plan.Input = strings.Join(lines[:maxQuoted], "\n") + "\n…"
	}
	lines := transcript.RewindPlan(req, plan, false)
	if !req.Undo && plan.To != 0 { // the terminal shows no entry's number
		lines[0] = "The conversation goes back."
	}
	if files := len(plan.Files.Files) + len(plan.Files.Uncovered); files > 0 {
		lines = slices.Insert(lines, len(lines)-files, "")
	}
	if plan.Refusal != "" {
		lines = append([]string{transcript.Safe(plan.Refusal), ""}, lines...)
	}
	for _, f := range plan.Files.Files {
		if f.Diff != "" && (f.Conflict == "" || req.Force) {
			lines = append(lines, "", transcript.Safe(strings.TrimSuffix(f.Diff, "\n")))
		}
	}
	return strings.Join(lines, "\n")
}

func apply(ctx context.Context, env Env, req protocol.RewindRequest, shown protocol.Rewound) (Result, error) {
	did, err := client.Rewind(ctx, env.Conn, req, shown)
	text := "/undo takes that back"
	if req.Undo {
		text = transcript.Rewound(req, did) + "; " + text
	} else if !req.Conversation { // or else its entry says so
		text = "the files were rewound; " + text
	}
	if transcript.LeavesConflicts(req, did) {
		text += "\nthe files in conflict were left alone"
	}
	return Result{Notice: text, Draft: transcript.Safe(did.Input)}.unless(err)
}

func fork(ctx context.Context, env Env, _ string) (Result, error) {
	strand, err := env.strand(ctx)
	if err != nil {
		return Result{}, err
	} else if strand.Leaf == 0 {
		return Result{}, errors.New("there is no conversation to fork yet; /new starts another session")
	}
	return forkAt(ctx, env, strand.Leaf, "")
}

func forkAt(ctx context.Context, env Env, at record.EntryID, lost string) (Result, error) {
	r := Result{New: true, Draft: transcript.Safe(lost)}
	if at == 0 { // the server would take that for all of it
		return r, nil
	}
	made, err := protocol.SessionFork.Call(ctx, env.Conn, protocol.ForkRequest{Mutation: env.mutation(), At: at})
	r.New, r.Session, r.Notice = false, made.ID, "This is a fork of "+env.Session+". No file has changed, and both sessions work on the same ones."
	return r.unless(err)
}
