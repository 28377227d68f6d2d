package main

import (
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

func (u *user) draw(name string, width, height int) {
	var b strings.Builder
	if err := png.Encode(&b, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		u.t.Fatal(err)
	}
	u.write(name, b.String())
}

func imagesIn(r *modeltest.Request) (n int) {
	for _, turn := range r.Turns {
		n += turn.Images
	}
	return n
}

func TestH7ImagesAreScaledAndThenGiveWay(t *testing.T) {
	inEachDialect(t, func(t *testing.T, name string) {
		u := newUser(t, summarising(func(r *modeltest.Request) modeltest.Reply {
			if r.Step() >= 6 || strings.HasSuffix(r.Prompt(), "and now?") {
				return say("seen")
			}
			return call("fs_read", `{"path":"wide.png"}`)
		}), modeltest.Images(modeltest.ImageLimits{Count: 4, Side: 500}))
		u.draw("wide.png", 9000, 30)
		name = strings.TrimSuffix(name, "/test")

		// Told of the limits, it never meets them.
		u.define("", each("images = { count = 4, side = 500 }"))
		u.heddle(0, "run", "--model", name, "--image", "wide.png", "look")
		u.is([]any{imagesIn(u.server.Requests()[0]), len(u.server.Rejections())}, []any{1, 0})

		u.define("", each("images = { side = 500 }"))
		u.has(&u.heddle(0, "run", "--model", name, "--image", "wide.png", "look").stderr, "with fewer images")
		u.has(u.lastRequest().Turns, "An image was here")
		u.is([]any{imagesIn(u.lastRequest()), len(u.server.Rejections())}, []any{3, 1})
		u.has(&u.heddle(0, "run", "--continue", "--compact", "and now?").stderr, "compacted")
	})
}

func TestAnImageForAModelThatCannotSee(t *testing.T) {
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply { return say(fmt.Sprint(r.Dialect, " saw ", imagesIn(r))) })
	u.draw("a.png", 10, 10)
	firstIsBlind := func(i int) string { return fmt.Sprint("vision = ", i > 0) }
	u.define("[roles]\nmain = ['anthropic']", firstIsBlind)
	u.has(&u.heddle(1, "run", "--image", "a.png", "look").stderr, "cannot see images", "vision")
	u.has(&u.heddle(1, "run", "--continue").stderr, "cannot see images")
	u.define("[roles]\nmain = ['anthropic']\nvision = ['gemini']", firstIsBlind)
	p := u.heddle(0, "run", "--image", "a.png", "--image", "a.png", "look")
	u.is(&p.stdout, "gemini saw 2\n")
	u.has(&p.stderr, "gemini is answering")
	u.is(&u.heddle(0, "run", "--continue", "thanks").stdout, "anthropic saw 0\n")
	u.has(&u.heddle(2, "run", "--image", "README.md", "look").stderr, "--image README.md: not a PNG")
	u.has(&u.heddle(2, "run", "--image", "b.png", "look").stderr, "--image b.png: no such file")
}

func TestOutputSchema(t *testing.T) {
	wrong := say(`{"n": "three"}`)
	u := newUser(t, modeltest.Sequence(
		say("Three."), wrong, say("```json\n{\"n\": 3}\n```"),
		say("Free text."),
		wrong, wrong, wrong, wrong, say(`{"n": 4}`),
	))
	u.write("n.json", "\ufeff{\r\n\"type\": \"object\", \"properties\": {\"n\": {\"type\": \"integer\"}}, \"required\": [\"n\"]}")
	u.is(&u.heddle(0, "run", "--output-schema", "n.json", "count").stdout, `{"n":3}`+"\n")
	u.has(u.server.Requests()[0].Prompt(), `"required":["n"]`)
	u.has(u.lastRequest().Prompt(), "does not match", "integer")
	u.is(&u.heddle(0, "run", "--continue", "explain").stdout, "Free text.\n")

	p := u.heddle(1, "run", "--output-schema", "n.json", "count")
	u.is(&p.stdout, "")
	u.has(&p.stderr, "after 3 repairs")
	u.is(&u.heddle(0, "run", "--continue").stdout, `{"n":4}`+"\n")

	for text, mention := range map[string]string{"{\n\"type\": \"object\",\n}": "line 3", `{"n": 3}`: "not an example", `{"$ref": "other.json"}`: "not a usable",
		`{"properties": {"type": {"anyOf": [{"type": ["string", "int"]}]}}}`: `no type "int"`,
	} {
		u.write("bad.json", text)
		u.has(&u.heddle(2, "run", "--output-schema", "bad.json", "count").stderr, "bad.json", mention)
	}
}
