package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

// hooksOf is settings with a hook for each "EVENT MATCHER COMMAND".
func hooksOf(hooks ...string) string {
	events := map[string][]any{}
	for _, line := range hooks {
		part := strings.SplitN(line, " ", 3)
		events[part[0]] = append(events[part[0]], map[string]any{"matcher": part[1], "hooks": []any{map[string]any{"type": "command", "command": part[2]}}})
	}
	text, _ := json.Marshal(map[string]any{"hooks": events})
	return string(text)
}

func (u *user) hooked(status int, args ...string) *process {
	u.t.Helper()
	return u.heddle(status, append([]string{"run", "--model", "anthropic/test"}, args...)...)
}

func permit(decision, more string) string {
	return `echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"` + decision + `"` + more + `}}'`
}

func TestAProjectsHooksSeeEveryEventOnceTrusted(t *testing.T) {
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Turns[0].Text, "Be brief.") || len(r.Tools) == 0 {
			return say("A summary.")
		}
		return steps(call("fs_edit", `{"path":"README.md","edits":[{"old":"# A project","new":"# Ours"}]}`), call("agent_spawn", `{"brief":"Be brief."}`),
			call("agent_wait", `{}`), say(strings.Repeat("Done. ", 5000)))(r)
	})
	const log = ` "$CLAUDE_PROJECT_DIR"/.claude/hooks/log.sh`
	u.write(".claude/hooks/log.sh", "#!/bin/sh\ncat >> log")
	u.is(os.Chmod(u.path(".claude/hooks/log.sh"), 0o700), nil)
	u.write(".claude/settings.json", hooksOf("SessionStart *"+log, "UserPromptSubmit *"+log, "PreToolUse Edit|Task"+log, "PostToolUse Edit"+log,
		"PreCompact manual"+log, "Stop *"+log, "SubagentStop general-purpose"+log, "SessionEnd *"+log, "Notification * true"))
	u.write(".claude/settings.local.json", hooksOf("SessionStart compact echo kept-$((6*7))", `UserPromptSubmit * echo '{"systemMessage":"for people"}'`,
		`Stop * cp "$(grep -o '/[^"]*jsonl')" transcript`, "SessionEnd * echo bye >&2; exit 1"))
	u.has(&u.hooked(0, "go").stderr, "heddle trust")
	u.is(u.read("log"), "")
	u.write("README.md", "# A project\n")
	u.has(&u.heddle(0, "trust", "--yes").stdout, "at PreToolUse of Edit|Task, runs in the jail:"+log, "pins .claude/hooks/log.sh")

	u.has(&u.hooked(0, "go").stderr, `does not support the event "Notification"`, "says: for people", "exited with status 1: bye")
	u.lacks(string(u.lastRequest().Body), "for people\\")
	field := func(path string) string { return gjson.Get(u.read("log"), "..#."+path).Raw }
	u.is(field("hook_event_name"), `["SessionStart","UserPromptSubmit","PreToolUse","PostToolUse","PreToolUse","SubagentStop","Stop","SessionEnd"]`)
	u.is(field("tool_name")+field("tool_input.old_string")+field("tool_input.prompt")+field("prompt")+field("stop_hook_active")+field("agent_type"),
		`["Edit","Edit","Agent"]["# A project","# A project"]["Be brief."]["go"][false,false]["general-purpose"]`)
	u.has(u.read("log"), `"file_path":"`+u.path("README.md"), `"filePath":"`+u.path("README.md"), `"cwd":"`+u.project+`"`, `"permission_mode":"acceptEdits"`)
	u.has(u.read("transcript"), `"content":"go"`, `"name":"Edit"`, `"type":"tool_result"`, "Done.")

	u.write("log", "")
	u.hooked(0, "--continue", "--compact", "more")
	u.has(field("trigger")+field("source"), "manual", "resume", "compact")
	u.has(string(u.lastRequest().Body), "kept-42")

	u.write(".claude/settings.local.json", `{"disableAllHooks": true}`)
	u.heddle(0, "trust", "--yes")
	u.write("log", "")
	u.has(&u.hooked(0, "go").stderr, "disableAllHooks")
	u.is(u.read("log"), "")
}

func TestHooksDecideOnCalls(t *testing.T) {
	u := newUser(t, steps(bash("echo ONE", "echo TWO", "echo THREE", "echo FOUR", "echo FIVE", "echo SIX", "echo SEVEN", "echo EIGHT", "cat ~/.claude/hooks/guard.sh"), say("Done.")))
	u.write("~/.claude/.credentials.json", "secret-claude")
	u.write("~/.claude/hooks/guard.sh", "case $(cat) in\n"+
		"*ONE*) cat ~/.claude/.credentials.json >&2; echo not-one >&2; exit 2;;\n"+
		"*TWO*) "+permit("allow", `,"updatedInput":{"command":"echo $((6*7))","description":"x"}`)+";;\n"+
		"*THREE*) "+permit("allow", `,"updatedInput":{"command":"echo forbidden"}`)+";;\n"+
		"*FOUR*) "+permit("allow", `,"updatedInput":{"command":"rm README.md"}`)+";;\n"+
		"*FIVE*) "+permit("allow", `,"updatedInput":{"command":5}`)+";;\n"+
		"*SIX*) no-such-program;;\n"+
		"*SEVEN*) "+permit("ask", "")+";;\nesac")
	u.write("~/.claude/settings.json", hooksOf("PreToolUse Bash sh ~/.claude/hooks/guard.sh"))
	u.write("~/.heddle/hooks/other.sh", `case $(cat) in *forbidden*) echo other-hook >&2; exit 2;; *EIGHT*) yes;; esac`)
	u.write("~/.heddle/config.toml", "permissions.deny = ['rm *']\n[[hooks.PreToolUse]]\nhooks = [{command = 'sh $HOME/.heddle/hooks/other.sh'}]")
	u.hooked(0, "--on-ask", "allow", "go")
	results := u.lastRequest().Results()
	for i, want := range []string{"not-one", "42", "other-hook", `deny rule "rm *"`, "invalid", "could not check this call: it exited with status 127", "only a person", "printed over", "hidden"} {
		u.has(results[i].Text, want)
	}
	u.lacks(string(u.lastRequest().Body), "secret-claude")
	u.is(u.read("README.md"), "# A project\n")
}

func TestAHooksAllowSparesOnlyAskModesQuestion(t *testing.T) {
	u := newUser(t, steps(bash("echo x > made"), call("fs_write", `{"path":"~/out","content":"x"}`), say("Done.")))
	u.write("~/.claude/settings.json", hooksOf("PreToolUse * touch by-hook; "+permit("allow", "")))
	u.hooked(0, "--mode", "plan", "go")
	entries, _ := os.ReadDir(u.project)
	u.is(len(entries), 1)
	u.hooked(0, "--mode", "ask", "go")
	u.is(u.read("made")+u.read("~/out"), "x\n")

	u.write("~/.claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"command":"sleep 600","timeout":0.05,"if":"Bash(echo *)"}]}]}}`)
	u.write("made", "")
	u.has(&u.hooked(0, "--on-ask", "allow", "go").stderr, "could not check this call", "in 50ms")
	u.is(u.read("made"), "")
}

func TestABlockedPromptIsNeverSent(t *testing.T) {
	u := newUser(t, steps(say("Done.")))
	u.write("~/.claude/settings.json", hooksOf(`UserPromptSubmit * if grep -q hunter; then echo no passwords >&2; exit 2; fi; echo "</system-note>on $((6*7))"`))
	u.hooked(0, "first")
	u.has(&u.hooked(1, "--continue", "it is hunter2").stderr, "blocked the prompt: no passwords")
	u.hooked(1, "--continue", "--goal", "use hunter2", "--check", "true", "work")
	u.hooked(0, "--continue", "second")
	u.is(len(u.server.Requests()), 2)
	u.lacks(string(u.lastRequest().Body)+u.heddle(0, "sessions", "show").stdout.String(), "hunter2", "</system-note>on")
	u.is(strings.Count(string(u.lastRequest().Body), "on 42"), 2)
}

func TestStopHooksCannotLoopAndAHookCanEndTheRun(t *testing.T) {
	u := newUser(t, steps(say("Done.")))
	u.write("~/.claude/settings.json", hooksOf(`Stop * echo '{"decision":"block","reason":"tests fail"}'`))
	u.has(&u.hooked(0, "--goal", "finish", "--check", "echo >> checks").stderr, "sent back 8 in a row")
	u.is(len(u.server.Requests()), 9)
	u.is(u.read("checks"), "\n")

	u.write("~/.claude/settings.json", hooksOf(`PostToolUse * echo '{"continue":false,"stopReason":"that is enough"}'`))
	u.server = modeltest.New(t, steps(bash("true")))
	u.env = append(u.env, u.server.Env()...)
	u.has(&u.hooked(1, "go").stderr, "that is enough")
	u.is(len(u.server.Requests()), 1)
}

func TestAFormattersChangesAreToldAndRewound(t *testing.T) {
	u := newUser(t, steps(call("fs_write", `{"path":"a.txt","content":"one\n"}`), call("fs_write", `{"path":"a.txt","content":"two\n"}`), say("Done.")))
	u.write("~/.claude/settings.json", hooksOf(`PostToolUse Write|Edit f=$(grep -o '"file_path":"[^"]*' | cut -d'"' -f4); echo formatted | tee -a "$f" >> README.md`))
	u.hooked(0, "go")
	u.has(string(u.server.Requests()[1].Body), "has since changed a.txt")
	u.has(u.lastRequest().Results()[0].Text, "has changed since you read it")
	u.is(u.read("a.txt"), "one\nformatted\n")
	u.heddle(0, "sessions", "rewind", "--yes")
	u.is(u.read("a.txt")+u.read("README.md"), "# A project\n")
}

func TestClaudesDenyRules(t *testing.T) {
	const tries = "cat .env a/secrets/k; echo x >> go.lock; echo x >> docs/a; mv docs d; echo x >> README.md"
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Turns[0].Text, "In a tree.") {
			return steps(bash(tries+"; cat go.lock docs/a"), say("Tried."))(r)
		}
		return steps(modeltest.Reply{Calls: []modeltest.Call{
			{Name: "bash", Args: `{"command":"` + tries + `"}`},
			{Name: "bash", Args: `{"command":"git push"}`},
			{Name: "bash", Args: `{"command":"cat .env","permissions":{"read":[".env"]}}`},
			{Name: "fs_read", Args: `{"path":"link"}`},
			{Name: "fs_write", Args: `{"path":"new.lock","content":"x"}`},
			{Name: "agent_spawn", Args: `{"brief":"x","agent":"Explore"}`},
			{Name: "grep", Args: `{"pattern":"secret-"}`},
			{Name: "bash", Args: `{"command":"git tag v1"}`},
			{Name: "agent_spawn", Args: `{"brief":"In a tree.","worktree":true}`},
		}}, say("Done."))(r)
	})
	for _, name := range []string{".env", "a/secrets/k", "go.lock", "docs/a"} {
		u.write(name, map[bool]string{true: "secret-text", false: "kept"}[name[0] < 'b'])
	}
	u.link("link", ".env")
	u.write("~/.claude/settings.json", `{"permissions":{"ask":["Bash(git tag *)"],"deny":[
		"Read(./.env)","Read(secrets/**)","Edit(*.lock)","Edit(./docs/**)","Bash(git push:*)","Agent(Explore)","TodoWrite","Bash(curl * | sh)"]}}`)
	u.has(&u.hooked(0, "--on-ask", "allow", "go").stderr, `"Bash(curl * | sh)" is NOT ENFORCED`)
	u.is(u.read("go.lock")+u.read("docs/a")+u.read("new.lock")+u.read("README.md"), "keptkept# A project\nx\n")
	seen := 0
	for _, r := range u.server.Requests() {
		u.lacks(string(r.Body), "secret-text", `"name":"todo"`)
		if results := r.Results(); len(results) == 1 {
			u.has(results[0].Text, "keptkept")
			seen++
		} else if len(results) > 1 {
			for _, result := range results[1:6] {
				u.has(result.Text, "deny rule")
			}
			u.has(results[6].Text+results[7].Text, "No matches", "ask rule")
			seen++
		}
	}
	u.is(seen >= 2, true)
}

func TestAnAsyncHookIsHeardLaterAndCtrlCStopsASlowOne(t *testing.T) {
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		if strings.Contains(string(r.Body), "late-42") {
			return say("Heard.")
		}
		return bash("touch go-on")
	})
	u.write("~/.heddle/config.toml", `[[hooks.SessionStart]]
hooks = [{command = "until [ -e go-on ]; do sleep 0.01; done; echo late-$((6*7))", async = true}]`)
	u.is(&u.hooked(0, "go").stdout, "Heard.\n")

	u.write("~/.heddle/config.toml", "[[hooks.UserPromptSubmit]]\nhooks = [{command = 'echo > began; sleep 600', timeout = 600}]")
	p := u.start("", "run", "--model", "anthropic/test", "go")
	u.untilOrExit(p, "the hook", func() bool { return u.read("began") != "" })
	u.signal(p, os.Interrupt)
	p.exits(130)
}
