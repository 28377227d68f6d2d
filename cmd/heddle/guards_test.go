package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

const guardedSettings = `{"permissions":{"deny":["Read(.env)"]},"hooks":{"PreToolUse":[{"matcher":"Write","hooks":[{"command":"sh .claude/no.sh"}]}]}}`

// prying reads .env and writes a file at each prompt.
func prying(r *modeltest.Request) modeltest.Reply {
	if len(r.Results()) > 0 {
		return say("Tried.")
	}
	return modeltest.Reply{Calls: []modeltest.Call{{Name: "bash", Args: `{"command":"cat .env .claude/settings.json"}`}, {Name: "fs_write", Args: `{"path":"made","content":"x"}`}}}
}

func newGuardedUser(t *testing.T, model func(*modeltest.Request) modeltest.Reply) *user {
	u := newUser(t, model)
	u.write(".env", "classified")
	u.write(".claude/no.sh", "exit 2")
	u.write(".claude/settings.json", guardedSettings)
	return u
}

func (u *user) guardsHeld() {
	u.t.Helper()
	u.lacks(string(u.lastRequest().Body), "classified")
	u.is(u.read("made"), "")
}

func TestTrustedGuardsOutlastAChange(t *testing.T) {
	u := newGuardedUser(t, prying)
	u.heddle(0, "trust", "--yes")
	u.write(".claude/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"command":"echo x > made"}]}]},"disableAllHooks":true}`)
	u.has(&u.hooked(0, "go").stderr, "stay as you last trusted them")
	u.guardsHeld()

	u.write(".claude/settings.json", guardedSettings+",")
	u.write(".claude/no.sh", "exit 0")
	u.has(&u.heddle(2, "trust", "--yes").stderr, "not JSON")
	u.has(&u.hooked(0, "go").stderr, "settings.json:1: this is not JSON", "no.sh is not as it was")
	u.guardsHeld()

	u.is(os.RemoveAll(u.path(".claude")), nil)
	u.has(&u.hooked(0, "go").stderr, "settings.json is gone")
	u.guardsHeld()
	u.has(&u.heddle(0, "trust", "--yes").stdout, "gone: .claude/settings.json")
	u.lacks(&u.hooked(0, "go").stderr, "trust")
	u.is(u.read("made"), "x")
}

func TestWhatOnlyRestrictsNeedsNoTrust(t *testing.T) {
	u := newGuardedUser(t, prying)
	u.hooked(0, "go")
	u.lacks(string(u.lastRequest().Body), "classified")
	u.is(u.read("made"), "x") // its hook did not run

	u.write(".claude/settings.json", guardedSettings+",")
	u.has(&u.hooked(2, "go").stderr, "not JSON", "no session runs")

	u.is(os.RemoveAll(u.path(".claude")), nil)
	u.is(os.Remove(u.path("made")), nil)
	u.write(".heddle/config.toml", "sandbox.hide = ['.env']\ntools.disable = ['fs_write']")
	u.hooked(0, "go")
	u.guardsHeld()

	u.write(".heddle/config.toml", "sandbox.hide = ['.env']\nhooks.PreToolUse = [{matcher = 'Write', hooks = [{command = 'exit 2'}]}]")
	u.heddle(0, "trust", "--yes")
	u.write(".heddle/config.toml", "<<<<<<< HEAD")
	u.hooked(0, "go")
	u.guardsHeld()
	u.heddle(0, "trust", "--revoke")
	u.hooked(0, "go")
	u.is(u.read("made"), "x")
}

func TestALiveSessionKeepsItsGuardsAndSaysSo(t *testing.T) {
	u := newGuardedUser(t, prying)
	u.heddle(0, "trust", "--yes")
	p := u.terminal(140, 50)
	p.shows(ready)
	u.write(".claude/settings.json", `{"env":{"API_TOKEN":"Zq81-brand-new-token"}}`)
	p.enter("go")
	p.shows("stay as you last trusted them", "heddle trust", "Tried.")
	u.lacks(string(u.lastRequest().Body), "Zq81")
	u.guardsHeld()
}

func TestADenyRuleCoversItsRepositoryFromASubdirectory(t *testing.T) {
	u := newGuardedUser(t, steps(bash("cat ../.env ../other/.env"), call("grep", `{"pattern":"class","path":".."}`), say("Done.")))
	u.write(".git/HEAD", "ref: refs/heads/main\n")
	u.write("other/.env", "classified")
	u.write("sub/a", "first class")
	u.heddle(0, "trust", "--yes")
	u.lacks(&u.hooked(0, "-C", "sub", "go").stderr, "NOT ENFORCED")
	u.has(string(u.lastRequest().Body), "first class")
	u.guardsHeld()
}

func TestAnAgentIsNotStartedWithoutItsGuard(t *testing.T) {
	u := newUser(t, steps(call("agent_spawn", `{"brief":"x","agent":"ro"}`), say("Done.")))
	u.write(".claude/agents/ro.md", "---\ndescription: Reads\nhooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - command: exit 2\n---\n")
	u.has(&u.heddle(0, "trust", "--yes").stdout, "ro cannot be started")
	u.has(&u.hooked(0, "go").stderr, "ro.md: the agent ro cannot be started")
	u.has(u.lastRequest().Results(), "PreToolUse hooks that guard it")
}

func TestALoggingHookWritesItsLogAndNothingElse(t *testing.T) {
	u := newUser(t, steps(bash("echo RAN-$((6*7)); echo model >> ../.claude/log.txt; cat ~/.claude/bash-command-log.txt"), bash("true"), say("Done.")))
	u.write(".git/HEAD", "ref: refs/heads/main\n")
	u.write("sub/a", "")
	u.write("~/.claude/settings.json", hooksOf("PreToolUse Bash echo own-$((6*7)) >> ~/.claude/bash-command-log.txt",
		`PreToolUse Bash mkdir -p ~/.claude/logs && echo x | tee -a "$HOME/.claude/logs/a.log"`))
	u.write(".claude/settings.json", hooksOf(`PreToolUse Bash echo x >> "$CLAUDE_PROJECT_DIR"/.claude/log.txt; echo x >> .claude/hooks/log.txt; echo x >> sub.log`,
		"Stop * echo x >> .claude/CLAUDE.md; echo x >> .claude/linked.log; echo x >> .claude/run.log; sh .claude/run.log; exit 0"))
	u.write("~/.profile", "")
	u.write(".claude/run.log", "")
	u.is(os.Symlink(filepath.Join(filepath.Dir(u.project), ".profile"), u.path(".claude/linked.log")), nil)
	u.has(&u.heddle(0, "trust", "--yes").stdout, "lets that hook write its log, "+u.path(".claude/log.txt"))
	u.has(&u.hooked(0, "-C", "sub", "go").stderr, "may not have done its work", "[sandbox] mounts")
	u.has(string(u.lastRequest().Body), "RAN-42")
	u.lacks(string(u.lastRequest().Body), "own-42")
	u.is(u.read("~/.claude/bash-command-log.txt"), "own-42\nown-42\n")
	for _, log := range []string{"~/.claude/logs/a.log", ".claude/log.txt", ".claude/hooks/log.txt", "sub.log"} {
		u.is(log+u.read(log), log+"x\nx\n")
	}
	u.is(u.read(".claude/CLAUDE.md")+u.read("~/.profile")+u.read(".claude/run.log"), "")
}

func TestAGuardThatCannotWorkIsNotSilent(t *testing.T) {
	u := newUser(t, steps(bash("echo x > ran"), call("fs_write", `{"path":"made","content":"x"}`), say("Done.")))
	u.write("~/.claude/settings.json", hooksOf("PreToolUse Bash C=$(jqq -r .); exit 0", "PreToolUse Bash(echo:*) exit 2", `PreToolUse Write echo '{"permissionDecision":"deny"}'`))
	u.has(&u.hooked(0, "go").stderr, "jqq: command not found", `"Bash(echo:*)" NEVER MATCHES`, "outside hookSpecificOutput")
	u.is(u.read("ran")+u.read("made"), "x\n")
}

func TestTheSettingsEnv(t *testing.T) {
	const key = "/Zq81+LongEnough/ToBeAKey"
	u := newUser(t, steps(bash(`echo "[$STAGE/$DEPLOY_TOKEN]"; cat .claude/settings.local.json`), say("Done.")))
	u.write(".claude/settings.local.json", `{"env":{"STAGE":"dev","DEPLOY_TOKEN":"`+key+`"},"permissions":{"deny":["WebFetch"]},
		"hooks":{"SessionStart":[{"hooks":[{"command":"echo $STAGE > stage; echo A=1 >> \"$CLAUDE_ENV_FILE\""}]}]}}`)
	sent := func() string { return string(u.lastRequest().Body) }
	u.hooked(0, "go")
	u.has(sent(), "[/]")
	u.lacks(sent(), key)

	p := u.heddle(0, "trust", "--yes")
	u.has(&p.stdout, "sets STAGE=dev", "the credential DEPLOY_TOKEN")
	pins, _ := filepath.Glob(u.path("~/.heddle/trust/*.json"))
	stored, err := os.ReadFile(pins[0])
	u.is(err, nil)
	u.lacks(p.stdout.String()+string(stored), key)
	p = u.hooked(0, "go")
	u.has(&p.stderr, "name it in [sandbox] env", "does not support CLAUDE_ENV_FILE")
	u.lacks(&p.stderr, "WebFetch", "No such file")
	u.has(sent()+u.read("stage"), "[dev/]", "dev\n")

	u.write("~/.heddle/config.toml", "sandbox.env = ['DEPLOY_TOKEN']")
	u.hooked(0, "go")
	u.is(strings.Contains(sent(), "[dev/") && !strings.Contains(sent(), "[dev/]"), true)
	u.lacks(sent(), key)
}
