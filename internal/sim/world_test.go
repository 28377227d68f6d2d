package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/heddle-agent/heddle/internal/engine"
	"github.com/heddle-agent/heddle/internal/store"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// world is all that outlives a crash besides the session file: the provider, the
// tools' effects, and what was seen to be wrong.
type world struct {
	script script

	mu       sync.Mutex
	gates    map[string]chan struct{}
	problems []string

	commits int
	// faults maps the number of a commit to what happens to it.
	faults map[int]faultKind
	// dead is set from a crash until the next open. A dead process has no effects.
	dead bool

	effects  map[string]int        // by tag
	running  map[string]tool.Claim // by tag
	attempts map[string]int        // by task and turn
	last     map[string]model.Request
	// notBefore and open follow each strand's commits.
	notBefore map[string]time.Time
	open      map[string]record.RunID
	// aborted has each run whose abort was asked for, and whether that was acknowledged.
	aborted map[record.RunID]bool
	consents
}

func newWorld(s script) *world {
	return &world{
		script: s, gates: map[string]chan struct{}{}, faults: map[int]faultKind{},
		effects: map[string]int{}, running: map[string]tool.Claim{}, attempts: map[string]int{}, last: map[string]model.Request{},
		notBefore: map[string]time.Time{}, aborted: map[record.RunID]bool{}, open: map[string]record.RunID{},
		consents: consents{edition: map[string]int{}, used: map[record.EntryID]bool{}, shown: map[string]string{}, winners: map[record.EntryID]string{}},
	}
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

// failf notes a problem. The caller holds the lock, or the world is at rest.
func (w *world) failf(format string, args ...any) {
	w.problems = append(w.problems, fmt.Sprintf(format, args...))
}

// gate waits for the scheduler, and reports whether the process is still alive.
func (w *world) gate(name string) (alive bool) {
	gate := make(chan struct{})
	w.locked(func() {
		for w.gates[name] != nil {
			name += "'"
		}
		w.gates[name] = gate
	})
	<-gate
	w.locked(func() { alive = !w.dead })
	return alive
}

func (w *world) Settle(effect string) { w.gate("settle " + effect) }

func (w *world) Commit(tx store.Tx, commit func(store.Tx) (record.Seq, error)) (record.Seq, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dead {
		return 0, errDead
	}
	w.commits++
	fault := w.faults[w.commits]
	if fault == failCommit {
		w.dead = true
		return 0, errDead
	}
	seq, err := commit(tx)
	if err != nil {
		return 0, err
	}
	for _, e := range tx.Entries {
		switch w.open[e.Strand] = e.Run; e.Kind {
		case record.KindRetry:
			if e.Retry.How == "" {
				w.notBefore[e.Strand] = e.Time.Add(hint)
			}
		case record.KindCheckpoint:
			delete(w.last, e.Strand)
		case record.KindEnd:
			delete(w.notBefore, e.Strand)
		}
	}
	if w.dead = fault == crashAfterCommit; w.dead {
		return 0, errDead
	}
	return seq, nil
}

// hint is above any backoff, so that jitter never changes a schedule.
const hint = 30 * time.Second

func (w *world) config() engine.Config {
	return engine.Config{
		Models: func(string) ([]model.Model, error) { return []model.Model{w.model("head"), w.model("spare")}, nil },
		Retry:  engine.DefaultRetry(), CompactAt: w.script.compactAt(),
		Features: []engine.Feature{{
			Name: "sim", Tools: w.tools(),
			Instructions: func(_ context.Context, t *engine.Turn) (string, error) { return t.Strand, nil },
			RunStart: func(_ context.Context, t *engine.Turn) error {
				text, err := t.State.Get("runs")
				runs, _ := strconv.Atoi(text)
				t.State.Set("runs", strconv.Itoa(runs+1))
				t.Note(fmt.Sprint("start ", runs+1))
				return err
			},
			RunEnd: func(context.Context, *engine.Turn) error { return nil },
		}},
	}
}

func (w *world) model(name string) model.Model {
	m := scripted.Func(func(ctx context.Context, req model.Request) scripted.Turn {
		if len(req.Tools) > 0 {
			return w.reply(ctx, req)
		}
		w.locked(func() { w.attempts["summary"]++ })
		w.gate("summary " + req.Messages[0].Text())
		return scripted.Say(strings.Join(progress.FindAllString(req.Messages[0].Text(), -1), "\n"))
	})
	m.About.Name = name
	return m
}

func (w *world) reply(ctx context.Context, req model.Request) scripted.Turn {
	strand := req.System
	task, replies := position(req)
	fail := false
	w.locked(func() {
		w.checkRequest(strand, req)
		key := fmt.Sprint(task, "/", replies)
		w.attempts[key]++
		fail = w.attempts[key] <= w.script.failures(task, replies)
	})
	if w.gate("reply " + strand); fail && ctx.Err() == nil {
		return scripted.Turn{Text: "half a sen", Err: &model.Error{Kind: model.Transient, Message: "overloaded", RetryAfter: hint}}
	}
	return w.script.turn(task, replies)
}

func (w *world) checkRequest(strand string, req model.Request) {
	if err := paired(req.Messages); err != nil {
		w.failf("request of %s: %v", strand, err)
	}
	before := w.last[strand].Messages
	if len(req.Messages) < len(before) || len(before) > 0 && !reflect.DeepEqual(before, req.Messages[:len(before)]) {
		w.failf("a request of %s does not extend the one before it", strand)
	}
	if time.Now().Before(w.notBefore[strand]) {
		w.failf("%s retried sooner than the provider asked", strand)
	}
	if w.aborted[w.open[strand]] {
		w.failf("%s sent a request after its abort", w.open[strand])
	}
	w.last[strand] = req
}

func (w *world) tools() []tool.Tool {
	onFile := func(write bool) func(json.RawMessage) tool.Claim {
		return func(text json.RawMessage) tool.Claim { return tool.Claim{Resource: decode(text).File, Write: write} }
	}
	tools := []tool.Tool{
		{Name: "read", ReplaySafe: true, Claim: onFile(false)},
		{Name: "write", Claim: onFile(true)},
		{Name: "shell"},
		{Name: "fail"},
		{Name: "remote", Recover: w.recall},
		{Name: "guarded"},
	}
	tool.Exclusive(&tools[2])
	for i, t := range tools {
		tools[i].Run = func(ctx context.Context, call tool.Call) (tool.Result, error) {
			if t.Name == "guarded" {
				return w.guarded(ctx, call)
			}
			var claim tool.Claim
			if t.Claim != nil {
				claim = t.Claim(call.Args)
			}
			return w.perform(ctx, call, claim)
		}
	}
	return tools
}

func decode(text json.RawMessage) (a args) {
	_ = json.Unmarshal(text, &a) // a malformed call has no arguments
	return a
}

func (w *world) perform(ctx context.Context, call tool.Call, claim tool.Claim) (tool.Result, error) {
	tag := decode(call.Args).Tag
	batch := tag[:strings.LastIndex(tag, "/")+1]
	w.locked(func() {
		for other, held := range w.running {
			if strings.HasPrefix(other, batch) && held.Conflicts(claim) {
				w.failf("%s and %s ran at once, though they conflict", other, tag)
			}
		}
		if w.aborted[w.open[call.Strand]] {
			w.failf("%s started after its run's abort", tag)
		}
		w.running[tag] = claim
	})
	defer w.locked(func() { delete(w.running, tag) })
	if !w.gate("perform "+tag) || ctx.Err() != nil {
		return tool.Result{}, context.Canceled
	}
	w.locked(func() { w.effects[tag]++ })
	if call.Name == "fail" {
		return tool.Errorf("did %s, badly", tag), nil
	}
	return tool.Text("did " + tag + padding), nil
}

// recall answers for a tool whose far side keeps a ledger.
func (w *world) recall(_ context.Context, call tool.Call) (fate tool.Fate, result tool.Result) {
	tag := decode(call.Args).Tag
	w.locked(func() {
		if fate = tool.NotStarted; w.effects[tag] > 0 {
			fate, result = tool.Finished, tool.Text("did "+tag+padding)
		}
	})
	return fate, result
}

// paired checks that each call is answered once, in order, before anything else is said.
func paired(messages []model.Message) error {
	var owed []model.Call
	for i, m := range messages {
		switch {
		case m.Role == model.Tool && (len(owed) == 0 || owed[0].ID != m.CallID):
			return fmt.Errorf("message %d answers %s, which is not the next call", i, m.CallID)
		case m.Role == model.Tool:
			owed = slices.Delete(owed, 0, 1)
		case len(owed) > 0:
			return fmt.Errorf("message %d comes before the result of %s", i, owed[0].ID)
		default:
			owed = m.Calls()
		}
	}
	if len(owed) > 0 {
		return fmt.Errorf("%s has no result", owed[0].ID)
	}
	return nil
}
