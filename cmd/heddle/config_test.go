package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

func TestConfiguration(t *testing.T) {
	u := newUser(t, steps(bash("env; cat private.txt ~/.ssh/id_test ~/.heddle/config.toml"), say("ok")))
	u.env = append(u.env, "INNOCENT="+modeltest.Key, "NPM_TOKEN=readmitted")
	u.write("private.txt", "classified")
	u.write("~/.ssh/id_test", "classified")
	u.write("AGENTS.md", "Use tabs.")
	u.write("~/.heddle/AGENTS.md", "Call me Captain.")
	u.write("~/.heddle/config.toml", fmt.Sprintf(`# classified
[models.local]
dialect = "openai-chat"
id = "small"
base_url = %q
api_key_env = "INNOCENT"
[roles]
main = ["local"]
[prompt]
append = "Answer in verse."
[tools]
disable = ["todo"]
[sandbox]
hide = ["private.txt"]
env = ["NPM_TOKEN", "CI=yes"]
`, u.server.BaseURL(modeltest.Chat)))
	u.heddle(0, "run", "go")
	r := u.lastRequest()
	u.is(r.Model, "small")
	u.has(r.System, "Answer in verse.", "Use tabs.", u.path("~/.heddle/AGENTS.md"), "Call me Captain.")
	for _, spec := range r.Tools {
		u.lacks(spec.Name, "todo")
	}
	u.has(r.Results(), "NPM_TOKEN=readmitted", "CI=yes")
	u.lacks(r.Results(), modeltest.Key, "classified")
	err := filepath.WalkDir(u.path("~/.heddle"), func(path string, _ fs.DirEntry, err error) error {
		stored, _ := os.ReadFile(path)
		u.lacks(string(stored), modeltest.Key)
		return err
	})
	u.is(err, nil)

	u.write("~/.heddle/config.toml", "[roles]\nmian = []\n")
	u.has(&u.heddle(2, "run", "go").stderr, `config.toml:2: unknown key "mian" in [roles]; did you mean "main"?`)
}

func TestB3AProjectsConfigurationWaitsForTrust(t *testing.T) {
	u := newUser(t, steps(say("ok")))
	used := func() bool {
		p := u.heddle(0, "run", "go")
		if u.lastRequest().System == u.server.Requests()[0].System {
			u.has(&p.stderr, "heddle trust")
			return false
		}
		return true
	}
	u.write(".heddle/config.toml", "[prompt]\nreplace = 'One.'")
	u.is(used(), false)
	u.has(&u.heddle(1, "trust").stdout, "replace = 'One.'")
	u.is(used(), false)
	u.start("y\n", "trust").exits(0)
	u.is(used(), true)
	u.write(".heddle/config.toml", "[prompt]\nreplace = 'Two.'")
	u.is(used(), false)
	u.heddle(0, "trust", "--yes")
	u.is(used(), true)
}

func TestTheJailIsOnUnlessTheUserIsTold(t *testing.T) {
	u := newUser(t, steps(bash("echo in > inside; echo out > ~/outside"), say("ok")))
	u.lacks(&u.heddle(0, "run", "go").stderr, "warning")
	u.is([]string{u.read("inside"), u.read("~/outside")}, []string{"in\n", ""})
	u.has(&u.heddle(0, "run", "--no-sandbox", "go").stderr, "the jail is off")
	u.is(u.read("~/outside"), "out\n")
	u.has(&u.heddle(0, "run", "--continue", "more").stderr, "the jail is off")
}

func TestDoctor(t *testing.T) {
	u := newUser(t, modeltest.Sequence())
	var checks []struct{ Name, Status string }
	if err := json.Unmarshal([]byte(u.heddle(0, "doctor", "--json").stdout.String()), &checks); err != nil || len(checks) < 8 {
		t.Fatal(checks, err)
	}
	u.write("~/.heddle/config.toml", "[sandbox]\nread = 'all'")
	u.has(&u.heddle(1, "doctor").stdout, "fail", "config.toml:2")
}
