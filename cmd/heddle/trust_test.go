package main

import (
	"strings"
	"testing"
)

func TestTrustCoversEachFileApart(t *testing.T) {
	u := newUser(t, steps(say("ok")))
	u.write(".claude/agents/scout.md", "---\ndescription: Scouts ahead\n---\n")
	u.write(".claude/agents/shy.md", "---\ndescription: Stays hidden\n---\n")
	u.write(".heddle/config.toml", "[promt]")
	u.write("~/.heddle/config.toml", "[sandbox]\nhide = ['shy.md']")
	p := u.heddle(0, "run", "go")
	u.has(&p.stderr, "skipped .heddle/config.toml and 2 agents, which are new or have changed")
	u.is(strings.Count(p.stderr.String(), "skipped"), 1)
	u.lacks(u.lastRequest().System, "Scouts ahead")

	p = u.heddle(2, "trust", "--yes")
	u.has(&p.stdout, "agents (new): scout, shy")
	u.has(&p.stderr, "config.toml:1", "trusted;")
	u.has(&u.heddle(0, "run", "go").stderr, "skipped .heddle/config.toml, which is new")
	u.has(u.lastRequest().System, "Scouts ahead")
	u.lacks(u.lastRequest().System, "Stays hidden")

	u.has(&u.heddle(0, "trust", "--revoke").stderr, "2 files")
	u.heddle(0, "run", "go")
	u.lacks(u.lastRequest().System, "Scouts ahead")
}

func TestB3ASecretsScriptIsPinned(t *testing.T) {
	u := newUser(t, steps(say("ok")))
	u.write("key.sh", "echo one >ran; echo $OPENAI_API_KEY")
	u.write(".heddle/config.toml", `secrets.ANTHROPIC_API_KEY = ["sh", "project/key.sh"]`)
	u.has(&u.heddle(0, "trust", "--yes").stdout, "pins key.sh")
	u.heddle(0, "run", "go")
	u.write("key.sh", "echo two >ran; echo $OPENAI_API_KEY")
	u.has(&u.heddle(0, "run", "go").stderr, "skipped key.sh")
	u.is(u.read("~/ran"), "one\n")
}

func TestB3WritingASkillIsAQuestion(t *testing.T) {
	const skill = ".claude/skills/ship/SKILL.md"
	u := newUser(t, steps(bash("mkdir -p .claude/skills/ship"), call("fs_write", `{"path":"`+skill+`","content":"Ship it."}`), say("Done.")))
	u.has(&u.heddle(0, "run", "--on-ask", "allow", "go").stderr, "person")
	u.has(string(u.lastRequest().Body), "use a file tool or ask for the right")
	u.is(u.read(skill), "")

	p := u.terminal(100, 40)
	p.shows(ready)
	p.enter("write a skill")
	p.shows("SKILL.md", armed)
	p.text("1\r")
	p.shows("Done.")
	u.is(u.read(skill), "Ship it.")
}
