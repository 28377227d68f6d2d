package modeltest_test

import (
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

func TestForgetKeepsOnlyTheCounts(t *testing.T) {
	for _, d := range modeltest.Dialects() {
		s := modeltest.New(t, func(r *modeltest.Request) modeltest.Reply {
			return modeltest.Reply{Text: r.Turns[0].Text}
		}, modeltest.Forget(), modeltest.Window(5000))
		for range 2 {
			post(t, s, d, modeltest.Key, `"hi"`, `"`+strings.Repeat("x", 400)+`"`).Body.Close()
		}
		if r := s.Requests()[1]; r.Index != 1 || r.Body != nil || r.Turns != nil || r.Tokens != 108 || r.Usage.Input != 108 || r.Usage.Output != 100 {
			t.Errorf("%s: got %+v with usage %+v", d, r, r.Usage)
		}
	}
}
