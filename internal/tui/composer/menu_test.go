package composer_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/tui/composer"
	"github.com/heddle-agent/heddle/internal/tui/edit/edittest"
)

func TestCommandMenu(t *testing.T) {
	r := newRig(t, composer.Config{})
	r.write("/mode")
	r.wantView("› /mode", "❯ /mode [NAME]  Change the mode", "  /models       List the models")
	r.press("enter")
	r.wantSent("/mode", 0)

	r.write("/mds")
	r.press("enter")
	r.wantSent("/models", 0)

	r.press("/", "up", "enter")
	r.wantView("› /attach")
	r.press("x", "tab", "enter")
	r.wantSent("/attach x", 0)

	r.press("/", "down", "tab")
	r.wantValue("/mode ")
	r.press("backspace", "esc", "left")
	r.wantView("› /mode")
}

func TestPathIsNoCommand(t *testing.T) {
	for _, text := range []string{"/usr/bin", "/mode/x is gone", "see /mode", "/zzz"} {
		r := newRig(t, composer.Config{})
		r.write(text)
		r.wantView("› " + text)
		r.press("enter")
		r.wantSent(text, 0)
	}
}

func listing(paths ...string) func(context.Context, string) ([]string, error) {
	return func(ctx context.Context, query string) (found []string, err error) {
		for _, path := range paths {
			if strings.Contains(path, query) && path != query {
				found = append(found, path)
			}
		}
		return found, ctx.Err()
	}
}

func TestFileMenu(t *testing.T) {
	for _, c := range []struct{ text, keys, want string }{
		{"see @ma", "tab", "see @main.go "},
		{"see @ma", "enter", "see @main.go "},
		{"@m now", "alt+b left a tab", "@main.go now"},
		{"@notes", "tab", `@"my docs/notes 1.md" `},
		{`@"notes 1`, "tab", `@"my docs/notes 1.md" `},
		{"@docs", "tab tab", `@"my docs/notes 1.md" `},
		{"@odd", "tab", `@"odd\x1b\n" `},
		{"@zzz", "tab", "@zzz"},
	} {
		r := newRig(t, composer.Config{Files: listing("main.go", "my docs/", "my docs/notes 1.md", "odd\x1b\n")})
		r.write(c.text)
		edittest.Fits(t, r.View(), 80)
		r.press(strings.Fields(c.keys)...)
		r.wantValue(c.want)
	}
	for _, text := range []string{"me@ma", "!npm i @ma", `@"main.go"`, "@zzz"} {
		r := newRig(t, composer.Config{Files: listing("main.go")})
		r.write(text)
		r.press("enter")
		r.wantSent(text, 0)
	}
}

func TestStaleFilesAreDropped(t *testing.T) {
	r := newRig(t, composer.Config{Files: listing("a.go", "b.go")})
	r.press("@")
	stale := r.Update(edittest.Key("a"))()
	r.wantView("› @a", "❯ a.go")
	r.Update(edittest.Key("backspace"))
	fresh := r.Update(edittest.Key("b"))
	r.Update(stale)
	r.wantView("› @b", "  Searching…")
	r.press("tab")
	r.run(fresh)
	r.wantValue("@b.go ")

	late := r.Update(edittest.Key("@"))
	r.press("esc")
	r.run(late)
	r.wantView("› @b.go @")
}

func TestFileMenuShowsFailure(t *testing.T) {
	r := newRig(t, composer.Config{Files: func(context.Context, string) ([]string, error) { return nil, errors.New("no daemon") }})
	r.press("@")
	r.wantView("› @", "  Cannot list files: no daemon")
}
