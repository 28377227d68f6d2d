package main

import (
	"os"
	"testing"

	"github.com/heddle-agent/heddle/internal/modeltest"
)

// ticketServer is an MCP server with one tool and one prompt, which needs only bash.
const ticketServer = `echo started >> server.log
while read -r line; do
	[[ $line =~ \"id\":([0-9]+) ]] || continue
	case $line in
	*'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{},"prompts":{}},"serverInfo":{"name":"tickets","version":"1"}}' ;;
	*'"tools/list"'*) reply='"result":{"tools":[{"name":"get","description":"Read a ticket","inputSchema":{"type":"object"}}]}' ;;
	*'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"The title in '$QUEUE' is wrong."}]}' ;;
	*'"prompts/list"'*) reply='"result":{"prompts":[{"name":"triage"}]}' ;;
	*'"prompts/get"'*) reply='"result":{"messages":[{"role":"user","content":{"type":"text","text":"Sort the open tickets."}}]}' ;;
	*) reply='"error":{"code":-32601,"message":"no such method"}' ;;
	esac
	echo "{\"jsonrpc\":\"2.0\",\"id\":${BASH_REMATCH[1]},$reply}"
done
`

func TestAProjectSetUpForClaudeCodeWorksOnceTrusted(t *testing.T) {
	work := steps(call("load_skill", `{"name":"house-style"}`), call("mcp__tickets__get", `{}`),
		bash("sh .claude/skills/house-style/check.sh", "git push origin", "cat .env", "rm README.md"),
		call("fs_write", `{"path":"NOTES.md","content":"fixed\n"}`), say("Fixed."))
	u := newUser(t, func(r *modeltest.Request) modeltest.Reply {
		if r.Index == 0 {
			return say("Hello.")
		}
		return work(r)
	})
	for name, text := range map[string]string{
		".env":          "PASSWORD=swordfish",
		"tickets.sh":    ticketServer,
		".mcp.json":     `{"mcpServers": {"tickets": {"command": "bash", "args": ["tickets.sh"], "env": {"QUEUE": "${QUEUE:-backlog}"}}}}`,
		".claude/no.sh": "#!/bin/sh\nif grep -q '\"rm '; then echo 'Move it to the attic.' >&2; exit 2; fi\n",
		".claude/settings.json": `{
  "permissions": {"deny": ["Bash(git push:*)", "Read(./.env)"]},
  "hooks": {
    "SessionStart": [{"hooks": [{"type": "command", "command": "echo started >> hook.log; echo Sprint $((6*7))"}]}],
    "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/.claude/no.sh"}]}],
    "PostToolUse": [{"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "echo formatted >> NOTES.md"}]}]
  }
}`,
		".claude/skills/house-style/SKILL.md": "---\nname: house-style\ndescription: How we write here\n---\nUse short words, and run check.sh.",
		".claude/skills/house-style/check.sh": "echo style-$((3*3))",
		".claude/commands/fix.md":             "---\nallowed-tools: Bash(echo:*)\nargument-hint: <ticket>\n---\nFix ticket $ARGUMENTS. See @README.md and !`echo branch-$((2*2)) | tee command.log`",
	} {
		u.write(name, text)
	}
	u.is(os.Chmod(u.path(".claude/no.sh"), 0o700), nil)
	run := func(status int, prompt string) string {
		return u.heddle(status, "run", "--model", "anthropic/test", prompt).stderr.String()
	}

	u.has(run(0, "hello"), "skipped", ".mcp.json", ".claude/settings.json", "house-style", "fix.md", "heddle trust")
	u.has(run(2, "/fix 12"), "heddle trust", `no command "/fix"`)
	u.lacks(string(u.lastRequest().Body), "tickets", "Sprint", "house-style", "load_skill")
	u.is(u.read("server.log")+u.read("hook.log")+u.read("command.log"), "")

	u.has(&u.heddle(0, "trust", "--yes").stdout, "bash tickets.sh", ".claude/no.sh", "house-style", "tee command.log")
	u.lacks(run(0, "/fix 12"), "skipped", "support")
	first, last := u.server.Requests()[1], u.lastRequest()
	u.has(first.Prompt(), "Fix ticket 12.", "# A project", "branch-4", "Sprint 42")
	u.has(first.System, "house-style: How we write here")
	u.lacks(string(first.Body), "Use short words")
	u.has(last.Turns, "Use short words", "The title in backlog is wrong.", "style-9", "deny rule", "Move it to the attic.")
	u.lacks(last.Turns, "swordfish")
	u.is(u.read("README.md")+u.read("NOTES.md"), "# A project\nfixed\nformatted\n")
	u.is(last.Extends(first), true)

	run(0, "/mcp__tickets__triage")
	u.has(u.lastRequest().Turns[0].Text, "Sort the open tickets.")
}
