package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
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

func TestARepositorysConfigurationHoldsInItsSubdirectories(t *testing.T) {
	u := newUser(t, steps(bash("cat .env ../.env keys/a README.md"), say("ok")))
	for _, name := range []string{".env", "web/.env", "web/keys/a"} {
		u.write(name, "classified")
	}
	u.write("web/README.md", "public")
	u.write(".git/HEAD", "ref: refs/heads/main\n")
	u.write(".heddle/config.toml", "[sandbox]\nhide = ['.env*', 'web/keys']")
	u.has(&u.heddle(0, "run", "-C", "web", "go").stderr, "heddle trust")
	u.heddle(0, "trust", "--yes")
	u.heddle(0, "run", "-C", "web", "go")
	u.has(u.lastRequest().Results(), "public")
	u.lacks(u.lastRequest().Results(), "classified")
}

func TestASessionFollowsItsProject(t *testing.T) {
	u := newUser(t, turnAbout(bash("pwd")))
	u.write("old/file", "")
	u.heddle(0, "run", "-C", "old", "go")
	found, _ := filepath.Glob(u.path("~/.heddle/workspaces/*/sessions/*"))
	id := filepath.Base(found[0])
	u.has(&u.heddle(2, "run", "--session", id, "-C", ".", "more").stderr, "belongs to")
	u.is(os.Rename(u.path("old"), u.path("new")), nil)
	u.has(&u.heddle(2, "run", "--session", id, "more").stderr, "-C DIR")
	u.heddle(0, "run", "--session", id, "-C", "new", "more")
	u.has(u.lastRequest().Results(), u.path("new"))
}

func TestB3AConfigFileInTheWorkspaceCannotBeChanged(t *testing.T) {
	u := newUser(t, steps(
		bash("echo '# changed' >> ci/heddle.toml", "mv ci old && mkdir ci && echo '# changed' > ci/heddle.toml"),
		call("fs_read", `{"path":"ci/heddle.toml"}`), call("fs_write", `{"path":"ci/heddle.toml","content":"# changed"}`), say("ok"),
	))
	u.write("ci/heddle.toml", "# mine\n")
	u.heddle(0, "run", "--config", "ci/heddle.toml", "go")
	u.is(u.read("ci/heddle.toml"), "# mine\n")
}

func TestAKeyInGuidanceAPromptOrAReplyIsNotStored(t *testing.T) {
	u := newUser(t, steps(bash("echo "+modeltest.Key), modeltest.Reply{Reasoning: modeltest.Key, Text: modeltest.Key}))
	u.write("AGENTS.md", "The key is "+modeltest.Key)
	u.heddle(0, "run", "use "+modeltest.Key)
	u.write("AGENTS.md", "The key is still "+modeltest.Key)
	u.heddle(0, "run", "--continue", "again")
	exported := &u.heddle(0, "sessions", "export").stdout
	u.has(exported, "The key is still")
	u.lacks(exported, modeltest.Key)
}

func TestLogsAndSpansAreOptInAndHoldNoContent(t *testing.T) {
	u := newUser(t, steps(bash("echo classified"), say("classified")))
	var spans output
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&spans, r.Body) }))
	defer collector.Close()
	u.env = append(u.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	u.heddle(0, "run", "classified")
	u.is(&spans, "")

	settings := fmt.Sprintf("[log]\nfile = '~/heddle.log'\n[telemetry]\nendpoint = %q\n", collector.URL)
	u.write("~/.heddle/config.toml", settings)
	u.heddle(0, "run", "classified")
	for _, report := range []string{spans.String(), u.read("~/heddle.log")} {
		u.has(report, "invoke_agent", "execute_tool", "gen_ai.usage.input_tokens")
		u.lacks(report, "classified")
	}
	u.write("~/.heddle/config.toml", settings+"content = true")
	u.heddle(0, "run", "classified "+modeltest.Key)
	u.has(&spans, "classified")
	u.lacks(spans.String()+u.read("~/heddle.log"), modeltest.Key)
}
