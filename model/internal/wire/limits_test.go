package wire_test

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/model"
)

func always(*modeltest.Request) say { return say{Text: "ok"} }

func TestP5AWindowIsEnforcedAndStated(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		s := modeltest.New(t, always, modeltest.Window(1000))
		c := at(s, d)
		c.MaxOutput = 200
		sized := func(tokens int) model.Request {
			return model.Request{Messages: []model.Message{user(strings.Repeat("word", tokens))}}
		}
		m, fits, tight := newModel(d, c), sized(800), sized(801)
		equal(t, "usage", step(t, m, &fits).Usage, &model.Usage{Input: 800, Output: 1})
		if d == modeltest.Anthropic || d == modeltest.Chat { // which count the output limit
			e, _ := failure(t, m, tight, model.Overflow)
			equal(t, e.Message, e.Window, 1000)
		} else {
			step(t, m, &tight)
		}
		e, _ := failure(t, m, sized(1001), model.Overflow)
		equal(t, e.Message, e.Window, map[bool]int{true: 1000}[d != modeltest.Responses])
		s.Rejections()
	})
}

func square(side int) model.Part {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, side, side)))
	return model.Part{Kind: model.PartImage, Image: &model.Image{MediaType: "image/png", Data: data.Bytes()}}
}

func TestH7RefusedImagesAreNamed(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		s := modeltest.New(t, always, modeltest.Images(modeltest.ImageLimits{Count: 2, Side: 10, RequestBytes: 5000}))
		m, heavy := newModel(d, at(s, d)), square(10)
		heavy.Image.Data = append(heavy.Image.Data, make([]byte, 5000)...)
		with := func(parts ...model.Part) model.Request {
			return model.Request{Messages: []model.Message{{Role: model.User, Parts: parts}}}
		}
		within := with(square(10), square(10))
		step(t, m, &within)
		for _, req := range []model.Request{with(square(11)), with(square(1), square(1), square(1)), with(heavy)} {
			failure(t, m, req, model.BadImages)
		}
		failure(t, m, with(model.Text(strings.Repeat("x", 5000))), model.Overflow)
		equal(t, "rejections", len(s.Rejections()), 4)
	})
}

func TestATextOnlyModelIsSentNotes(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		s := modeltest.New(t, modeltest.Errand)
		c, req := at(s, d), ask()
		c.TextOnly, req.Messages[0].Parts = true, []model.Part{picture()}
		m := newModel(d, c)
		step(t, m, &req, picture())
		step(t, m, &req)
		for _, turn := range slices.Delete(last(s).Turns, 1, 2) {
			equal(t, "turn", []any{turn.Text, turn.Images}, []any{"(an image was left out: this model cannot see images)", 0})
		}
	})
}

func TestInfoFillsInTheDialectsLimits(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		info := newModel(d, model.Config{TextOnly: true, Thinking: "High", Images: model.ImageLimits{Count: 7}}).Info()
		if !info.TextOnly || info.Thinking != model.ThinkingHigh || info.Images.Count != 7 || info.Images.Bytes == 0 {
			t.Errorf("got %+v", info)
		}
	})
}

func TestAuthorizeRunsOnEachRequestAndStaysSecret(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dialect) {
		var refusal error
		token := "token-"
		m := newModel(d, model.Config{
			Getenv: func(name string) string { return map[bool]string{true: "ambient"}[strings.HasSuffix(name, "_KEY")] },
			HTTPClient: modeltest.Anywhere(t, func(w http.ResponseWriter, r *http.Request) {
				w.WriteHeader(http.StatusForbidden)
				sent := r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") + r.Header.Get("Authorization")
				_, _ = io.WriteString(w, sent+"no "+strings.TrimPrefix(r.Header.Get("X-Odd"), "Scheme "))
			}),
			Authorize: func(r *http.Request) error {
				token += "x"
				r.Header.Set("X-Odd", "Scheme "+token)
				return refusal
			},
		})
		for _, c := range []struct {
			refusal error
			kind    model.ErrorKind
			says    string
		}{
			{nil, model.Auth, "no [redacted]"},
			{errors.New("token-xx expired"), model.Auth, "[redacted] expired"},
			{&model.Error{Kind: model.Transient, Message: "later"}, model.Transient, "later"},
			{nil, model.Auth, "no [redacted]"},
		} {
			refusal = c.refusal
			e, reply := failure(t, m, ask(), c.kind)
			equal(t, "failure", []any{e.Message, reply.Usage}, []any{c.says, &model.Usage{}})
		}
	})
}
