package heddle_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// puppet is a model and a tool that show each text that they are sent. An empty text ends the reply or the call.
type puppet struct {
	model.Model
	texts chan string
}

func (p puppet) play(ctx context.Context, show func(string)) (whole string) {
	for {
		select {
		case text := <-p.texts:
			if show(text); text == "" {
				return whole
			}
			whole += text
		case <-ctx.Done():
			return whole
		}
	}
}

func (p puppet) Generate(ctx context.Context, req model.Request, emit func(model.Delta)) (model.Reply, error) {
	turn := scripted.Say(p.play(ctx, func(text string) { emit(model.Delta{Kind: model.PartText, Text: text}) }))
	return scripted.Func(func(context.Context, model.Request) scripted.Turn { return turn.And("act", "{}") }).Generate(ctx, req, nil)
}

func startPuppet(t testing.TB) (*heddle.Session, chan string) {
	p := puppet{agreeable(), make(chan string)}
	agent := actor(func(ctx context.Context, call tool.Call) (tool.Result, error) {
		return tool.Text(p.play(ctx, call.Progress)), nil
	})
	agent.Model = p
	s := open(t, newPath(t), agent)
	must(s.Prompt(heddle.Text("go")))
	return s, p.texts
}

// screen folds events as a front end does, and notes each text that its entry does not bear out.
type screen struct {
	text  string
	calls int
	last  record.EntryID
	wrong []string
}

func (s *screen) fold(e record.Event) {
	switch {
	case e.Call != nil:
		s.calls++
	case e.Whole:
		s.text = e.Text
	case e.Entry == nil:
		s.text += e.Text
	default:
		if e.Entry.ID != s.last+1 || s.calls > 1 || e.Entry.Message != nil && !strings.Contains(e.Entry.Message.Text(), s.text) {
			s.wrong = append(s.wrong, fmt.Sprintf("entry %d came after entry %d, %d calls and %.80q", e.Entry.ID, s.last, s.calls, s.text))
		}
		s.text, s.calls, s.last = "", 0, e.Entry.ID
	}
}

func TestNoWatcherSeesAGapOrADouble(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		moves := rapid.SliceOfN(rapid.SampledFrom([]string{"word", "word", "word", "end", "join", "stall", "flood"}), 4, 14).Draw(rt, "moves")
		var wrong []string
		synctest.Test(t, func(t *testing.T) { wrong = watchPuppet(t, moves) })
		if len(wrong) > 0 {
			rt.Fatal(wrong)
		}
	})
}

// watchPuppet makes moves, and after each holds the screens of the watchers that are reading against the truth.
func watchPuppet(t *testing.T, moves []string) (wrong []string) {
	s, texts := startPuppet(t)
	var screens []*screen
	var stall chan struct{} // holds the first watcher, unless it is nil
	truth, calling, flooded := "", false, false
	for i, move := range append(append([]string{"join"}, moves...), "resume") {
		synctest.Wait()
		switch {
		case move == "join":
			sc, first := &screen{last: must(s.LastEntry()) * record.EntryID(i%2)}, screens == nil
			screens = append(screens, sc)
			go func() {
				for e, err := range s.Events(t.Context(), heddle.Watch{After: sc.last, Previews: true}) {
					if gate := stall; err == nil && first && gate != nil {
						<-gate
					}
					sc.fold(e)
				}
			}()
		case move == "stall" && stall == nil:
			stall = make(chan struct{})
		case move == "stall" || move == "resume":
			if gate := stall; gate != nil {
				stall = nil
				close(gate)
			}
		case move == "end":
			texts <- ""
			truth, calling = "", !calling
		case move == "flood" && !flooded && !calling && stall != nil:
			truth, flooded = truth+"first"+strings.Repeat("x", 1<<20), true
			texts <- "first"
			synctest.Wait()
			texts <- strings.Repeat("x", 1<<20)
		default:
			texts <- fmt.Sprint("<", i, ">")
			truth += fmt.Sprint("<", i, ">")
		}
		synctest.Wait()
		for n, sc := range screens {
			if (n > 0 || stall == nil) && (sc.text != truth || (sc.calls == 1) != calling) {
				sc.wrong = append(sc.wrong, fmt.Sprintf("after move %d watcher %d has %d calls and %.80q, not %.80q", i, n, sc.calls, sc.text, truth))
			}
			wrong = append(wrong, sc.wrong...)
		}
	}
	return wrong
}

func TestALateWatcherGetsTheEndOfLongOutput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, texts := startPuppet(t)
		for _, text := range []string{"", strings.Repeat("語", 100_000), strings.Repeat("語", 10_000), "end"} {
			texts <- text
		}
		synctest.Wait()
		next, stop := iter.Pull2(s.Events(t.Context(), heddle.Watch{After: must(s.LastEntry()), Previews: true}))
		defer stop()
		call, _, _ := next()
		output, _, _ := next()
		want(t, "a call, and then whole, bounded and valid output",
			[]bool{call.Call != nil, output.Whole, len(output.Text) <= 64<<10, strings.HasSuffix(output.Text, "語end"), utf8.ValidString(output.Text)}, true, true, true, true, true)
	})
}

func TestChangesAreHintedAtAndFolded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, hints := open(t, newPath(t), heddle.Agent{}, heddle.Held), make(chan record.Event)
		go func() {
			for e, err := range s.Events(t.Context(), heddle.Watch{Changes: true}) {
				if err == nil {
					hints <- e
				}
			}
		}()
		synctest.Wait()
		for i := range 5 {
			must(s.Facts().Commit(heddle.Put("n", i)))
		}
		want(t, "hints", []record.EventType{(<-hints).Type, (<-hints).Type}, record.EventChanged, record.EventChanged)
		synctest.Wait()
		select {
		case e := <-hints:
			t.Errorf("a third event: %+v", e)
		default:
		}
	})
}

func BenchmarkDeltaTo100Watchers(b *testing.B) {
	s, texts := startPuppet(b)
	var seen sync.WaitGroup
	for range 100 {
		go func() {
			for e, err := range s.Events(b.Context(), heddle.Watch{Previews: true}) {
				if err == nil && e.Text != "" {
					seen.Done()
				}
			}
		}()
	}
	for b.Loop() {
		seen.Add(100)
		texts <- "word "
		seen.Wait()
	}
}
