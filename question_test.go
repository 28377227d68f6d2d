package heddle_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// actor is an agent that calls run once, and then answers.
func actor(run tool.Handler) heddle.Agent {
	return heddle.Agent{Model: scripted.New(scripted.Call("act", "{}"), scripted.Say("done")), Tools: []tool.Tool{{Name: "act", Run: run}}}
}

// asking is a tool that says what it was told about each of asks.
func asking(asks ...tool.Ask) tool.Handler {
	return func(ctx context.Context, call tool.Call) (tool.Result, error) {
		var told []string
		for _, ask := range asks {
			answer, err := call.Ask(ctx, ask)
			if err != nil {
				return tool.Result{}, err
			}
			told = append(told, fmt.Sprint(answer.Author, " ", answer.Allow))
		}
		return tool.Text(strings.Join(told, ", ")), nil
	}
}

func about(action string) tool.Ask {
	return tool.Ask{Question: record.Question{Text: "May I?", Action: action}}
}

// pending lists the questions of a session in a bubble, once it is at rest.
func pending(s *heddle.Session) []record.Pending {
	synctest.Wait()
	return must(s.Info()).Questions
}

func allow(q record.Pending, author string) heddle.Op {
	return heddle.Answer(record.Answer{Question: q.ID, Digest: q.Digest, Allow: true, Author: author})
}

// dialogue lists a session's questions, answers and results, once it is at rest.
func dialogue(s *heddle.Session) (lines []string) {
	synctest.Wait()
	for e, err := range s.Entries(0) {
		switch must(e, err); {
		case e.Question != nil:
			lines = append(lines, e.Question.Action+"?")
		case e.Answer != nil && e.Answer.Void:
			lines = append(lines, "void")
		case e.Answer != nil:
			lines = append(lines, e.Author+"!")
		case e.Kind == record.KindResult:
			text, _, _ := strings.Cut(e.Message.Text(), ":")
			if strings.Contains(e.Message.Text(), "Interrupted") {
				text = "Interrupted"
			}
			lines = append(lines, text)
		}
	}
	return lines
}

func refused(t *testing.T, s *heddle.Session, op heddle.Op, kind error, says string) {
	t.Helper()
	if _, err := s.Facts().Commit(op); !errors.Is(err, kind) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want %v saying %q", err, kind, says)
	}
}

func TestTheFirstAnswerToWhatWasShownWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := newPath(t)
		s := open(t, path, actor(asking(about("rm"))))
		must(s.Prompt(heddle.Text("go")))
		q := pending(s)[0]
		file := must(heddle.Inspect(t.Context(), path))
		defer file.Close()
		if info := must(file.Strands())[0]; len(info.Questions) != 1 || info.Questions[0].Digest != q.Digest || q.Tool != "act" || fmt.Sprint(info.Calling) != "[act]" {
			t.Errorf("the file has %+v, and the session %+v", info, q)
		}
		refused(t, s, heddle.Answer(record.Answer{Question: q.ID, Digest: "other", Allow: true}), heddle.ErrStale, "has changed")
		refused(t, s, heddle.Answer(record.Answer{Question: q.ID, Digest: q.Digest, Remember: true}), heddle.ErrInvalid, "remembered")
		refused(t, s, heddle.Answer(record.Answer{Question: q.ID, Digest: q.Digest, Void: true}), heddle.ErrInvalid, "voids")
		refused(t, s, heddle.Answer(record.Answer{Question: 1}), heddle.ErrInvalid, "not a question")
		must(s.Facts().Commit(allow(q, "ann")))
		refused(t, s, allow(q, "bob"), heddle.ErrStale, "ann has already answered")
		want(t, "dialogue", dialogue(s), "rm?", "ann!", "ann true")
	})
}

func TestAWaitingCallStartsAgain(t *testing.T) {
	underway, given := about("rm"), about("rm")
	underway.Underway, given.Given = true, &record.Answer{Author: "policy"}
	for name, c := range map[string]struct {
		before, after tool.Ask
		answered      bool
		want          []string
	}{
		"and finds its question":        {about("rm"), about("rm"), false, []string{"rm?", "bob!", "bob true"}},
		"and finds its answer":          {about("rm"), about("rm"), true, []string{"rm?", "ann!", "ann true"}},
		"and leaves it to a person":     {about("rm"), given, false, []string{"rm?", "bob!", "bob true"}},
		"and asks something else":       {about("rm"), about("rm -r"), false, []string{"rm?", "void", "rm -r?", "bob!", "bob true"}},
		"with no use for other consent": {about("a\xff"), about("a\xfe"), true, []string{"a\uFFFD?", "ann!", "a\uFFFD?", "bob!", "bob true"}},
		"unless it was under way":       {underway, underway, false, []string{"rm?", "void", "Interrupted"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				path := newPath(t)
				s := open(t, path, actor(asking(c.before)))
				must(s.Prompt(heddle.Text("go")))
				q := pending(s)[0]
				s.Close()
				if s = open(t, path, actor(asking(c.after)), heddle.Paused); c.answered {
					must(s.Facts().Commit(allow(q, "ann")))
					want(t, "while paused", dialogue(s), c.want[:2]...)
				}
				must(0, s.Proceed())
				for _, q := range pending(s) {
					must(s.Facts().Commit(allow(q, "bob")))
				}
				want(t, "dialogue", dialogue(s), c.want...)
			})
		})
	}
}

func TestACallThatSpentConsentDoesNotStartAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, first := newPath(t), about("one")
		first.Given = &record.Answer{Allow: true, Author: "policy"}
		agent := actor(asking(first, about("two")))
		s := open(t, path, agent)
		must(s.Prompt(heddle.Text("go")))
		pending(s)
		s.Close()
		want(t, "dialogue", dialogue(open(t, path, agent)), "one?", "policy!", "two?", "void", "Not run")
	})
}

func TestAnAbortWhileWaitingSaysNotRun(t *testing.T) {
	for _, held := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			path, agent := newPath(t), actor(nil)
			agent.Tools[0].Run = func(context.Context, tool.Call) (tool.Result, error) { return tool.Text("ran"), nil }
			agent.Features = []heddle.Feature{{Name: "gate", AroundTool: func(ctx context.Context, call tool.Call, next tool.Handler) (tool.Result, error) {
				if _, err := call.Ask(ctx, about("rm")); err != nil {
					return tool.Result{}, err
				}
				return next(ctx, call)
			}}}
			s := open(t, path, agent)
			run := must(s.Prompt(heddle.Text("go")))
			q := pending(s)[0]
			if held {
				s.Close()
				s = open(t, path, heddle.Agent{}, heddle.Held)
			}
			must(s.Facts().Commit(heddle.Abort(run.ID)))
			refused(t, s, allow(q, "ann"), heddle.ErrStale, "withdrawn")
			want(t, "dialogue", dialogue(s), "rm?", "void", "Not run")
		})
	}
}

func TestGoroutinesShareAQuestionUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var allowed, over atomic.Int32
		s := open(t, newPath(t), actor(func(ctx context.Context, call tool.Call) (tool.Result, error) {
			var all sync.WaitGroup
			for i := range 3 * 40 {
				all.Go(func() {
					if answer, err := call.Ask(ctx, about(fmt.Sprint(i%40))); answer.Allow {
						allowed.Add(1)
					} else if errors.Is(err, heddle.ErrInvalid) {
						over.Add(1)
					}
				})
			}
			all.Wait()
			_, err := call.Ask(ctx, about(strings.Repeat("x", 1<<20)))
			return tool.Result{}, err
		}))
		must(s.Prompt(heddle.Text("go")))
		for _, q := range pending(s) {
			must(s.Facts().Commit(allow(q, "ann")))
		}
		want(t, "entries, consents and refusals", []int{len(dialogue(s)), int(allowed.Load()), int(over.Load())}, 2*32+1, 3*32, 3*8)
		if result := texts(s, record.KindResult)[0]; !strings.Contains(result, "over 1 MB") {
			t.Error(result)
		}
	})
}

func TestAQuestionEndsWithItsWaitOrItsCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		patience, giveUp := context.WithCancel(t.Context())
		end, errs := make(chan struct{}), make(chan error, 3)
		s := open(t, newPath(t), actor(func(_ context.Context, call tool.Call) (tool.Result, error) {
			_, err := call.Ask(patience, about("one"))
			errs <- err
			go func() {
				for range 2 {
					_, err := call.Ask(context.Background(), about("two"))
					errs <- err
				}
			}()
			<-end
			return tool.Text("over"), nil
		}))
		must(s.Prompt(heddle.Text("go")))
		pending(s)
		giveUp()
		want(t, "after the wait", dialogue(s), "one?", "void", "two?")
		close(end)
		want(t, "after the call", dialogue(s), "one?", "void", "two?", "void", "over")
		want(t, "errors", []bool{errors.Is(<-errs, context.Canceled), <-errs != nil, <-errs != nil}, true, true, true)
	})
}

func TestDrainWaitsForCallsButNotForPeople(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish, drained := make(chan struct{}), false
		agent := actor(asking(about("rm")))
		agent.Model = scripted.New(scripted.Call("act", "{}").And("slow", "{}"))
		agent.Tools = append(agent.Tools, newTool("slow", func(context.Context) (string, error) { <-finish; return "ok", nil }))
		s := open(t, newPath(t), agent)
		must(s.Prompt(heddle.Text("go")))
		pending(s)
		go func() { s.Drain(t.Context()); drained = true }()
		synctest.Wait()
		early := drained
		close(finish)
		synctest.Wait()
		want(t, "drained", []bool{early, drained}, false, true)
	})
}
