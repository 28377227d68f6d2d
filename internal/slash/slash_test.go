package slash

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for args, want := range map[string]string{
		"":                             `[]`,
		" a\u00a0b\n\tc ":              `["a" "b" "c"]`,
		`"hello world" 'x "y"' ""`:     `["hello world" "x \"y\"" ""]`,
		`don't and won't`:              `["don't" "and" "won't"]`,
		`--name="a b" k= ==`:           `["--name=a b" "k=" "=="]`,
		`"open $(x) C:\dir #no é "a"b`: `["open $(x) C:\\dir #no é a\"b"]`,
		`"never closed`:                `["\"never" "closed"]`,
	} {
		if got := fmt.Sprintf("%q", Words(args)); got != want {
			t.Errorf("%q: got %s, want %s", args, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	source := func(context.Context) []Command {
		return []Command{
			{Name: "ship", Scope: "user", Private: true}, {Name: "ship", Scope: "project"},
			{Name: "web:new", Alias: "new", Scope: "project"}, {Name: "web:lint", Alias: "lint", Scope: "project"}, {Name: "api:lint", Alias: "lint", Scope: "project"},
		}
	}
	for _, c := range []struct {
		owner      bool
		line, want string
	}{
		{true, "/ship  it\nnow ", "user ship it\nnow"},
		{true, "/User:SHIP", "user ship"},
		{true, "/project:ship", "project project:ship"},
		{false, "/ship", "project ship"},
		{false, "/user:ship", `no command "/user:ship"`},
		{true, "/new x", "project web:new x"},
		{true, "/lint", "could be /api:lint or /web:lint"},
		{true, "/shpi", "did you mean /ship?"},
		{true, "/", "no command"},
	} {
		found, args, err := Gather(t.Context(), c.owner, source).Find(c.line)
		if got := fmt.Sprintln(found.Scope, found.Name, args, err); !strings.Contains(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.line, got, c.want)
		}
	}
}
