package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

func TestLanguageServersAreOfferedAndFoundOnlyOnceSetUp(t *testing.T) {
	u := newUser(t, steps(say("Hello.")))
	offered := func() string {
		u.heddle(0, "run", "--model", "anthropic/test", "Hello")
		return string(u.lastRequest().Body)
	}
	u.write(".heddle/config.toml", "[lsp.shell]\ncommand = ['cat']\nextensions = ['.sh']\n[lsp.c]\ncommand = ['no-such-server']\nextensions = ['.c']\n")
	u.lacks(offered(), `"lsp"`)
	u.has(&u.heddle(0, "trust", "--yes").stdout, `[lsp.shell] runs ["cat"], in a read-only jail`)
	u.has(offered(), `"lsp"`, "code in .c .sh files")
	u.has(&u.heddle(0, "doctor").stdout, "/cat; not started", `"no-such-server" is not a program`)
}

func TestARenameThroughGoplsObeysTheModeAndIsRewound(t *testing.T) {
	path := "PATH="
	for _, program := range []string{"gopls", "go"} {
		found, err := exec.LookPath(program)
		if testing.Short() || err != nil && os.Getenv("HEDDLE_TEST_LSP") == "" {
			t.Skipf("this needs %s on the PATH, and is not short", program)
		}
		path += filepath.Dir(found) + ":"
	}
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		const rename = `{"action":"rename","symbol":"greet","new_name":"hail"`
		last := fmt.Sprint(r.Results())
		if plan := regexp.MustCompile(`"plan": "\w+"`).FindString(last); plan != "" {
			return call("lsp", rename+","+plan+"}")
		} else if r.Step() == 0 || regexp.MustCompile("still loading").MatchString(last) {
			return call("lsp", rename+"}")
		}
		return say(last)
	})
	u.env = append(u.env, path+"/usr/bin:/bin")
	u.write("~/.heddle/config.toml", "[lsp.go]\n")
	u.write("go.mod", "module hello\n")
	u.write("a.go", "package main\n\nfunc main() { greet() }\n")
	u.write("b.go", "package main\n\nfunc greet() {}\n")
	run := func(mode string) *process {
		return u.heddle(0, "run", "--model", "anthropic/test", "--mode", mode, "Rename it")
	}

	u.has(&run("plan").stdout, "plan mode is read-only")
	u.has(&run("work").stderr, "→ lsp rename greet", "Renamed it in 2 files")
	u.lacks(u.read("a.go")+u.read("b.go"), "greet")
	u.heddle(0, "sessions", "rewind", "--yes")
	u.lacks(u.read("a.go")+u.read("b.go"), "hail")
}
