package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/feature/redact"
	"github.com/heddle-agent/heddle/internal/models"
	"github.com/heddle-agent/heddle/internal/modeltest"
)

func TestModelsSaysWhatARunWouldUseAndRunsNoCommand(t *testing.T) {
	u := newUser(t, modeltest.Sequence())
	p := u.heddle(0, "models")
	u.has(&p.stdout, "A run would use anthropic/", "from ANTHROPIC_API_KEY", "GROQ_API_KEY", "openai/gpt-5.5")
	u.lacks(&p.stdout, modeltest.Key, "groq/")
	u.has(&u.heddle(0, "models", "GROK-4.5").stdout, "xai/grok-4.5", "set XAI_API_KEY")
	u.has(&u.heddle(1, "models", "no-such-thing").stderr, "PROVIDER/ID")
	u.has(&u.heddle(2, "models", "--profile", "lean").stderr, "[profiles.lean]")

	u.write("~/.heddle/config.toml", `secrets.XAI_API_KEY = ["touch", "ran"]
models.local = { provider = "ollama", id = "q" }
profiles.lean.main = ["xai/grok-4.5", "local"]`)
	var report models.Report
	u.is(json.Unmarshal([]byte(u.heddle(0, "models", "--json", "--profile", "lean").stdout.String()), &report), nil)
	u.is([]any{report.Main, report.Problem, report.Roles, report.Models[0].Prices, *report.Models[1].Prices}, "[xai/grok-4.5  map[main:[xai/grok-4.5 local]] <nil> {2 0.3 2 6}]")
	_, err := os.Stat(u.path("~/ran"))
	u.is(os.IsNotExist(err), true)
}

func TestASecretReachesOnlyItsProvider(t *testing.T) {
	u := newUser(t, steps(
		bash("env; cat .env", "cat .env; seq 20000; cat .env; seq 20000"),
		call("fs_read", `{"path":".env"}`),
		call("fs_write", fmt.Sprintf(`{"path":".env","content":"KEY=%s\nMORE=1\n"}`, redact.Placeholder)),
		say("ok")))
	u.env = []string{"HOME=" + u.home, "PATH=/usr/bin:/bin"}
	u.write(".env", "KEY="+modeltest.Key+"\n")
	u.write("~/vault", modeltest.Key+"\n")
	u.write("~/.heddle/config.toml", fmt.Sprintf(`secrets.WORK = ["cat", "vault"]
log.level = "debug"
models.m = { dialect = "openai-chat", id = "test", base_url = %q, api_key_env = "WORK" }`, u.server.BaseURL(modeltest.Chat)))
	p := u.heddle(0, "run", "--json", "my key is "+modeltest.Key)
	u.lacks(p.stdout.String()+p.stderr.String()+string(u.lastRequest().Body), modeltest.Key)
	u.has(u.server.Requests()[1].Results(), "KEY="+redact.Placeholder, "the whole output is in")
	u.has(u.lastRequest().Results(), "Nothing was run")
	u.is(u.read(".env"), "KEY="+modeltest.Key+"\n")
	u.is(filepath.WalkDir(u.path("~/.heddle"), func(path string, _ fs.DirEntry, err error) error {
		if stored, _ := os.ReadFile(path); strings.Contains(string(stored), modeltest.Key) {
			t.Errorf("%s holds the key", path)
		}
		return err
	}), nil)

	u.write("~/vault", "")
	u.has(&u.heddle(2, "run", "--continue", "more").stderr, "the secret WORK, cat, printed nothing")
}

func TestB3AProjectsSecretCommandWaitsForTrust(t *testing.T) {
	u := newUser(t, steps(say("ok")))
	u.write(".heddle/config.toml", `secrets.ANTHROPIC_API_KEY = ["sh", "-c", "echo yes >ran; echo $OPENAI_API_KEY"]`)
	u.heddle(0, "run", "go")
	u.has(&u.heddle(0, "trust", "--yes").stdout, "echo yes >ran")
	u.is(u.read("~/ran"), "")
	u.heddle(0, "run", "go")
	u.is(u.read("~/ran"), "yes\n")
}
