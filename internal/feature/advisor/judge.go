package advisor

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

//go:embed reviewer.md
var reviewerBrief string

const verdictName = "verdict"

type answer struct {
	Met    bool   `json:"met"`
	Reason string `json:"reason"`
}

// verdictTool stores nothing: the answer is in its result.
func verdictTool() tool.Tool {
	return tool.Tool{
		Name: verdictName, Description: "Answer the question.",
		Schema: json.RawMessage(`{"type":"object","properties":{"reason":{"type":"string","description":"Your evidence or, if it is not met, what is left to do"},` +
			`"met":{"type":"boolean"}},"required":["reason","met"]}`),
		ReplaySafe: true, Offered: func(strand string) bool { return strand == record.ReviewerStrand },
		Run: func(_ context.Context, call tool.Call) (tool.Result, error) {
			var in answer
			if err := json.Unmarshal(call.Args, &in); err != nil {
				return tool.Result{}, err
			} else if strings.TrimSpace(in.Reason) == "" || len(in.Reason) > maxAdvice {
				return tool.Result{}, fmt.Errorf("give a reason, of at most %d bytes", maxAdvice)
			}
			result := tool.Text(recorded)
			result.Details = call.Args
			return result, nil
		},
	}
}

// Judge has a model with a fresh context answer a question about main's work since an entry: the advisor's
// model, or else main's own. The review is an attached child, so main's run pays for it and outlasts it.
// Asked again with the same key, it gives the same review.
func (a *Advisor) Judge(ctx context.Context, key, question string, since record.EntryID) (yes bool, why string, _ error) {
	run, err := a.beginJudging(key, question, since)
	if err != nil {
		return false, "", err
	}
	outcome, err := run.Wait(ctx)
	if err != nil {
		return false, "", errors.Join(err, run.Abort()) // a session that is closing refuses, and goes on with it later
	}
	own, err := a.find(record.ReviewerStrand)
	if err != nil {
		return false, "", err
	}
	for e, err := range a.session.Branch(own.Leaf) {
		if err != nil {
			return false, "", err
		} else if e.Run == run.ID && e.Kind == record.KindResult && e.Message.ToolName == verdictName && !e.Message.IsError {
			var given answer
			err := json.Unmarshal(e.Details, &given)
			return given.Met, given.Reason, err
		}
	}
	return false, "", fmt.Errorf("the review %s: %s", outcome.Status, cmp.Or(outcome.Reason, "it did not call "+verdictName))
}

func (a *Advisor) beginJudging(key, question string, since record.EntryID) (*heddle.Run, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	main, err := a.session.Info()
	if err != nil {
		return nil, err
	}
	own, err := a.find(record.ReviewerStrand)
	if err != nil {
		return nil, err
	}
	work, err := slice(a.session.Branch(main.Leaf), since)
	if err != nil {
		return nil, err
	}
	config := record.StrandConfig{Model: main.Config.Model, Instructions: strings.TrimSpace(reviewerBrief), Tools: []string{verdictName}, Dir: main.Config.Dir}
	next, forget := a.state, heddle.Op{}
	if a.config.Role != "" && !next.Off {
		// This serves as the advisor's look at the work so far.
		config.Model, next = a.config.Role, next.passed(main)
		next.Reviews++
	}
	if own.Leaf != 0 {
		forget = heddle.Rewind(own.Name, 0)
	}
	var receipt heddle.Receipt
	err = a.store(func(ops ...heddle.Op) (_ heddle.Receipt, err error) {
		receipt, err = a.facts.Commit(ops...)
		return receipt, err
	}, next, heddle.Once(key), forget, a.ready(record.ReviewerStrand, own, config), a.assign(record.ReviewerStrand, question+"\n\n"+work))
	if err != nil {
		return nil, err
	}
	return receipt.Runs[0], nil
}
