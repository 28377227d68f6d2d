package heddle_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// asked logs requests, as the model's name and the seconds since it was made.
type asked struct {
	began time.Time
	log   []string
}

// model fails in each of these ways in turn, and then answers with its name.
func (a *asked) model(name string, failures ...model.Error) *scripted.Model {
	m := scripted.Func(func(context.Context, model.Request) scripted.Turn {
		a.log = append(a.log, fmt.Sprint(name, "@", int(time.Since(a.began).Seconds())))
		if len(failures) == 0 {
			return scripted.Say(name)
		}
		err := failures[0]
		failures, err.Message = failures[1:], string(err.Kind)
		return scripted.Turn{Err: &err}
	})
	m.About.Name = name
	return m
}

func TestAChainIsWalkedHeadFirst(t *testing.T) {
	busy := func(seconds time.Duration) model.Error {
		return model.Error{Kind: model.Transient, RetryAfter: seconds * time.Second}
	}
	quota, auth := model.Error{Kind: model.Quota}, model.Error{Kind: model.Auth}
	for _, c := range []struct {
		head, spare []model.Error
		want        string
	}{
		{[]model.Error{busy(30)}, nil, "head@0 spare@0 = spare"},
		{[]model.Error{quota}, nil, "head@0 spare@0 = spare"},
		{[]model.Error{busy(30)}, []model.Error{busy(10)}, "head@0 spare@0 head@30 = head"},
		{[]model.Error{busy(30)}, []model.Error{auth}, "head@0 spare@0 head@30 = head"},
		{[]model.Error{busy(9999), busy(9999)}, []model.Error{busy(10)}, "head@0 spare@0 head@10 spare@10 = spare"},
		{[]model.Error{busy(10), busy(10)}, []model.Error{busy(10), busy(10)}, "head@0 spare@0 head@10 spare@10 = spare: transient (gave up after 2 attempts)"},
		{[]model.Error{quota}, []model.Error{quota}, "head@0 spare@0 = spare: quota"},
		{[]model.Error{auth}, nil, "head@0 = head: auth"},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := &asked{began: time.Now()}
			s := open(t, newPath(t), heddle.Agent{Model: a.model("head", c.head...), Fallbacks: []model.Model{a.model("spare", c.spare...)}, Retry: heddle.Retry{Attempts: 2}})
			o := must(must(s.Prompt(heddle.Text("go"))).Wait(t.Context()))
			want(t, "requests", []string{strings.Join(a.log, " ") + " = " + o.Text + o.Reason}, c.want)
			for i, charge := range must(s.Charges()) {
				if !strings.HasPrefix(a.log[i], charge.Model+"@") || o.Totals.Attempts != len(a.log) {
					t.Errorf("%s is in the ledger as %+v", a.log[i], charge)
				}
			}
		})
	}
}

func TestH2RefusedReasoningIsDroppedOnce(t *testing.T) {
	var unbound []int
	refuse := 1
	s := open(t, newPath(t), heddle.Agent{Model: scripted.Func(func(_ context.Context, req model.Request) scripted.Turn {
		if unbound = append(unbound, req.Unbound); len(req.Messages) > 1 && refuse > 0 {
			refuse--
			return scripted.Turn{Err: &model.Error{Kind: model.BadReasoning, Message: "invalid_encrypted_content"}}
		}
		return scripted.Turn{Reasoning: "hm", Text: "ok"}
	})})
	for range 3 {
		must(s.Ask(t.Context(), heddle.Text("go")))
	}
	refuse = 9
	_, err := s.Ask(t.Context(), heddle.Text("go"))
	mentions(t, fmt.Sprint(err), "invalid_encrypted_content")
	want(t, "unbound messages", unbound, 1, 1, 3, 3, 3, 7)
}

func picture() model.Part {
	return model.Part{Kind: model.PartImage, Image: &model.Image{MediaType: "image/png", Data: []byte("png")}}
}

func images(req model.Request) (n int) {
	for _, m := range req.Messages {
		for _, p := range m.Parts {
			if p.Image != nil {
				n++
			}
		}
	}
	return n
}

func TestH7RefusedImagesGiveWayToANote(t *testing.T) {
	var sent []int
	takes := 2
	s := open(t, newPath(t), heddle.Agent{Model: scripted.Func(func(_ context.Context, req model.Request) scripted.Turn {
		if sent = append(sent, images(req)); images(req) > takes {
			return scripted.Turn{Err: &model.Error{Kind: model.BadImages, Status: 413}}
		}
		return scripted.Say(fmt.Sprint(strings.Count(whole(req), "An image was here")))
	})})
	look := func() string { return must(s.Ask(t.Context(), record.Input{Parts: []model.Part{picture()}})) }
	notes := []string{look(), look(), look()}
	takes = 0
	want(t, "notes", append(notes, look()), "0", "0", "2", "4")
	want(t, "images sent", sent, 1, 2, 3, 1, 2, 1, 0)
}

func TestImagesOnAModelThatCannotSee(t *testing.T) {
	a := &asked{began: time.Now()}
	blind := a.model("blind")
	blind.About.TextOnly = true
	look := record.Input{Parts: []model.Part{model.Text("what is this?"), picture()}}

	s := open(t, newPath(t), heddle.Agent{Model: blind, Vision: []model.Model{a.model("sighted")}})
	want(t, "answers", []string{must(s.Ask(t.Context(), look)), must(s.Ask(t.Context(), heddle.Text("thanks")))}, "sighted", "blind")

	s = open(t, newPath(t), heddle.Agent{Model: blind})
	_, err := s.Ask(t.Context(), look)
	mentions(t, fmt.Sprint(err), "blind cannot see images", "vision role")
	want(t, "the next answer", []string{must(s.Ask(t.Context(), heddle.Text("never mind")))}, "blind")

	// A tool's image moves the rest of its run.
	caller := scripted.New(scripted.Call("shot", "{}"))
	caller.About.TextOnly = true
	shot := tool.Tool{Name: "shot", Run: func(context.Context, tool.Call) (tool.Result, error) {
		return tool.Result{Parts: []model.Part{picture()}}, nil
	}}
	s = open(t, newPath(t), heddle.Agent{Model: caller, Vision: []model.Model{a.model("sighted")}, Tools: []tool.Tool{shot}})
	want(t, "answer", []string{must(s.Ask(t.Context(), heddle.Text("go")))}, "sighted")
}

func TestACostLimitStopsARunAndIsNeverBlind(t *testing.T) {
	for mention, price := range map[string]*model.Price{"cost limit of $10": {Output: 1e6}, "cost is unknown": nil} {
		m := scripted.Func(func(context.Context, model.Request) scripted.Turn {
			return scripted.Turn{Text: "three tokens"}.And("nop", "{}")
		})
		m.About.Price = price
		s := open(t, newPath(t), heddle.Agent{Model: m, Tools: []tool.Tool{newTool("nop", func(context.Context) (string, error) { return "", nil })}})
		in := heddle.Text("go")
		in.Limits.CostUSD = 10
		o := must(must(s.Prompt(in)).Wait(t.Context()))
		mentions(t, o.Reason, mention)
		if o.Status != record.Limited || price != nil && o.Totals.CostUSD != 12 || price == nil && o.Totals.Unpriced != 1 {
			t.Errorf("got %+v", o)
		}
	}
}
