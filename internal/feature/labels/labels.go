// Package labels has a small model say, for people who watch, what each subagent
// is doing and what long reasoning comes to. No run waits for a label, or reads one.
package labels

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// Purpose is that of the feature's requests, in the ledger.
const Purpose record.Purpose = "label"

const (
	callPatience = 20 * time.Second
	// A round takes at most roundThoughts replies, and looks back at most lookBack entries of a strand.
	roundThoughts = 2
	lookBack      = 32
)

// Config says what is labelled, and by whom.
type Config struct {
	Models func() []model.Model
	// Subagent says whether a strand that has a parent gets a label.
	Subagent  func(strand string) bool
	Reasoning bool
	// Held stops all requests for as long as it is true.
	Held func() bool
}

type labels struct {
	Config
	session *heddle.Session
	facts   *heddle.Facts

	mu   sync.Mutex
	pace pace
	// seen is the last entry that a round has considered, or that was there when the session opened.
	seen record.EntryID
	// next is when there is work, if that is known without reading.
	next time.Time
}

// New returns the feature.
func New(c Config) heddle.Feature {
	l := &labels{Config: c, pace: pace{asked: map[string]asked{}}}
	return heddle.Feature{Name: featureName, Due: l.due, Tend: l.tend, Open: func(s *heddle.Session, facts *heddle.Facts) (err error) {
		l.session, l.facts = s, facts
		l.seen, err = s.LastEntry()
		return err
	}}
}

// due costs a step next to nothing: once a run has made news, it reads no more until the next round.
func (l *labels) due() (time.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	main, err := l.session.Info()
	soonest := later(l.pace.nextRound(), time.Now())
	if err != nil || main.Open != "" && !l.next.IsZero() && !l.next.After(soonest) {
		return later(l.next, l.pace.nextRound()), err
	}
	last, err := l.session.LastEntry()
	if err == nil && last > l.seen {
		l.next = time.Now()
	}
	if err == nil && main.Open == "" && !l.next.IsZero() && len(l.working()) == 0 {
		var left []task
		if left, err = l.thoughts(last); len(left) == 0 { // an idle session has nothing due
			l.seen, l.next = last, time.Time{}
		}
	}
	if l.next.IsZero() {
		return l.next, err
	}
	return later(l.next, l.pace.nextRound()), err
}

func (l *labels) working() []record.StrandInfo {
	return slices.DeleteFunc(l.session.Live(), func(s record.StrandInfo) bool {
		return s.Open == "" || s.Config.Parent == "" || !l.Subagent(s.Name) || l.Held()
	})
}

// A task makes one request, and gives what is to be stored of its answer.
type task func(context.Context) (answer, error)

type answer struct {
	op      heddle.Op
	thought record.Thought
}

func (l *labels) tend(ctx context.Context) error {
	tasks, err := l.begin()
	if err != nil || len(tasks) == 0 {
		return err
	}
	asking, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	answers, errs := make([]answer, len(tasks)), make([]error, len(tasks))
	var round sync.WaitGroup
	for i, t := range tasks {
		round.Go(func() { answers[i], errs[i] = t(asking) })
	}
	round.Wait()
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) > 0 && ctx.Err() == nil {
		slog.Warn("a label could not be had", "error", errs[0])
	}
	l.mu.Lock()
	l.pace = l.pace.after(len(tasks), len(errs))
	l.mu.Unlock()
	return l.store(answers)
}

// begin starts a round. What it passes over of main's reasoning stays without a summary.
func (l *labels) begin() (tasks []task, _ error) {
	last, err := l.session.LastEntry()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var chosen []record.StrandInfo
	tasks, err = l.thoughts(last)
	l.seen = last
	l.pace, chosen, l.next = l.pace.plan(l.working(), roundCalls-len(tasks), time.Now())
	for _, s := range chosen {
		tasks = append(tasks, func(ctx context.Context) (answer, error) { return l.label(ctx, s) })
	}
	return tasks, err
}

// thoughts gives a task for each of main's latest long reasonings that no round has seen, up to last. The caller holds mu.
func (l *labels) thoughts(last record.EntryID) (tasks []task, _ error) {
	main, err := l.session.Info()
	if err != nil || !l.Reasoning || l.Held() {
		return nil, err
	}
	for e, err := range l.back(main.Leaf, l.seen) {
		if err != nil || len(tasks) == roundThoughts {
			return tasks, err
		} else if e.Kind != record.KindReply || e.ID > last {
			continue
		}
		if req, chain := reasoningRequest(e, l.Models()); len(chain) > 0 {
			tasks = append(tasks, func(ctx context.Context) (answer, error) {
				text, err := l.ask(ctx, heddle.Main, chain, req)
				if text = short(text, maxLine); err != nil || text == "" {
					return answer{}, cmp.Or(err, errUnusable)
				}
				return answer{heddle.Put(thoughtKey(e.ID), text), record.Thought{Entry: e.ID, Summary: text}}, nil
			})
		}
	}
	return tasks, nil
}

// back yields the end of a branch past since, newest first. Unlike Branch, it reads no more than it is asked for.
func (l *labels) back(leaf, since record.EntryID) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		for id, n := leaf, 0; id > since && n < lookBack; n++ {
			e, err := l.session.Entry(id)
			if id = e.Parent; !yield(e, err) {
				return
			}
		}
	}
}

var errUnusable = errors.New("the summarize role did not answer in the form asked for")

func (l *labels) ask(ctx context.Context, strand string, chain []model.Model, req model.Request) (string, error) {
	reply, err := l.session.On(strand).Generate(ctx, chain, Purpose, req)
	if reply.Stop == model.StopRefusal {
		return "", errUnusable
	}
	return reply.Message.Text(), err
}

func (l *labels) label(ctx context.Context, s record.StrandInfo) (answer, error) {
	var was record.Label
	if _, err := l.facts.Get(strandPrefix+s.Name, &was); err != nil {
		return answer{}, err
	}
	var brief string
	var replies []model.Message
	for e, err := range l.back(s.Leaf, 0) {
		if err != nil {
			return answer{}, err
		} else if e.Run != s.Open {
			break
		}
		switch e.Kind {
		case record.KindReply:
			replies, brief = append(replies, *e.Message), ""
		case record.KindInput, record.KindNote: // the run's first is its brief
			brief = e.Message.Text()
		}
	}
	text, err := l.ask(ctx, s.Name, l.Models(), workRequest(strings.TrimSpace(was.Title+"\n"+brief), replies))
	now := readLabel(text)
	if err != nil || now.Doing == "" {
		return answer{}, cmp.Or(err, errUnusable)
	}
	// A title that changed would be no use for telling subagents apart.
	return answer{op: heddle.Put(strandPrefix+s.Name, record.Label{Title: cmp.Or(was.Title, now.Title), Doing: now.Doing, Run: s.Open})}, nil
}

func (l *labels) store(answers []answer) error {
	recent, err := Recent(l.session.History)
	if err != nil {
		return err
	}
	var ops []heddle.Op
	for _, a := range slices.Backward(answers) {
		if ops = append(ops, a.op); a.thought.Entry != 0 {
			recent = append(recent, a.thought)
			ops = append(ops, heddle.Put(recentKey, recent[max(0, len(recent)-maxRecent):]))
		}
	}
	_, err = l.facts.Commit(ops...)
	return err
}
