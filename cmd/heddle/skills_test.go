package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"
)

func (u *user) link(name, target string) {
	u.t.Helper()
	u.is(os.MkdirAll(filepath.Dir(u.path(name)), 0o700), nil)
	u.is(os.Symlink(u.path(target), u.path(name)), nil)
}

func TestSkillsOwnFilesAreOpenAndNoMore(t *testing.T) {
	u := newUser(t, steps(call("load_skill", `{"name":"pdf","arguments":"a.pdf"}`), call("load_skill", `{"name":"deploy"}`), bash(
		`sh ~/.claude/skills/pdf/run.sh; cat ~/.heddle/skills/notes/ref.md ~/.claude/skills/linked/ref.md`,
		`cat ~/.claude/.credentials.json ~/.claude/skills/pdf/key ~/.codex/auth.json ~/.claude/skills/sly/auth.json ~/.heddle/config.toml`,
		`echo changed > ~/.claude/skills/pdf/run.sh; echo mine > tools/dev/SKILL.md`,
	), say("Done.")))
	u.write("~/.heddle/config.toml", "# secret-config\n")
	u.write("~/.claude/.credentials.json", "secret-claude")
	u.write("~/.codex/auth.json", "secret-codex")
	u.write("~/.claude/skills/pdf/SKILL.md", "\ufeff---\r\ndescription: Work with PDFs\r\n---\r\nThe body, for $0: !`sh ${CLAUDE_SKILL_DIR}/run.sh`\r\n")
	u.write("~/.claude/skills/pdf/run.sh", "echo script-$((6*7))")
	u.write("~/.claude/skills/deploy/SKILL.md", "---\ndescription: Ship to production\ndisable-model-invocation: true\nmodel: opus\n---\nShip.")
	u.write("~/.heddle/skills/notes/SKILL.md", "---\nuser-invocable: false\n---\nNotes.")
	u.write("~/.heddle/skills/notes/ref.md", "own-reference\n")
	u.write("~/.codex/skills/linked/SKILL.md", "Linked.")
	u.write("~/.codex/skills/linked/ref.md", "linked-reference\n")
	u.write("tools/dev/SKILL.md", "In the making.")
	u.link("~/.claude/skills/linked", "~/.codex/skills/linked")
	u.link("~/.claude/skills/dev", "tools/dev")
	u.link("~/.claude/skills/pdf/key", "~/.claude/.credentials.json")
	u.link("~/.claude/skills/sly", "~/.codex")

	u.has(&u.heddle(0, "run", "--model", "anthropic/test", "go").stderr, "not supported, and have no effect: model (deploy)", "load_skill pdf")
	first := u.server.Requests()[0]
	u.has(first.System, "- pdf: Work with PDFs", "- notes: Notes.", "- linked: Linked.", "- dev: In the making.")
	u.lacks(string(first.Body), "The body", "production")
	u.has(u.server.Requests()[1].Results()[0].Text, "The body, for a.pdf: ", "script-42")
	u.has(u.server.Requests()[2].Results()[0].Text, "only the user can invoke deploy")
	results := u.lastRequest().Results()
	u.has(results[0].Text, "script-42\nown-reference\nlinked-reference")
	u.lacks(results[1].Text, "secret-")
	u.is(u.read("~/.claude/skills/pdf/run.sh")+u.read("tools/dev/SKILL.md"), "echo script-$((6*7))mine\n")
	u.has(&u.heddle(2, "run", "--model", "anthropic/test", "/notes").stderr, "no command")
}

func TestSlashCommandInARun(t *testing.T) {
	u := newUser(t, steps(say("Done.")))
	run := func(stdin string, args ...string) string {
		u.start(stdin, append([]string{"run", "--model", "anthropic/test"}, args...)...).exits(0)
		return u.lastRequest().Prompt()
	}
	u.write(".claude/commands/git/review.md", "Review @$0 closely, after !`echo checked $ARGUMENTS`")
	u.has(&u.heddle(2, "run", "--model", "anthropic/test", "/git:review").stderr, "heddle trust", "no command")
	u.is(&u.heddle(0, "sessions", "list", "--json").stdout, "[]\n")
	u.has(&u.heddle(0, "trust", "--yes").stdout, "runs in the jail: echo checked $ARGUMENTS")

	u.has(run("/review piped", "/review README.md; $(touch made)", "-"), "Review @README.md; closely", "checked README.md; $(touch made)", "\n\n/review piped")
	u.has(run("/git:review", "-"), "/git:review")
	u.has(run("", "//review"), "/review")
	u.has(run("", "/etc/hosts is wrong"), "/etc/hosts is wrong")
	u.has(run("", "/git:review README.md"), "# A project")
	latest := gjson.Get(u.heddle(0, "sessions", "list", "--json").stdout.String(), "0.id").Str
	shown := &u.heddle(0, "sessions", "show", latest).stdout
	u.has(shown, "> /git:review README.md")
	u.lacks(shown, "closely")
}

func TestTerminalCompletesAndRunsSlashCommands(t *testing.T) {
	u := newUser(t, steps(say("First answer."), say("Second answer.")))
	u.write("~/.claude/commands/triage.md", "---\ndescription: Sort an issue\nargument-hint: <number>\n---\nLook closely at $0.")
	u.write("~/.claude/commands/cost.md", "Estimate the cloud bill.")
	u.write("~/.claude/commands/slow.md", "!`sleep 100`")
	p := u.terminal(100, 30)
	p.shows(ready)
	p.text("/tria")
	p.shows("/triage <number>", "Sort an issue")
	p.press("Enter")
	p.enter("12")
	u.lacks(p.shows("/triage 12", "First answer."), "closely")
	u.has(u.lastRequest().Prompt(), "Look closely at 12.")
	p.text("/cost")
	p.shows("/user:cost", "Show the tokens")
	p.press("C-u")
	p.enter("/user:cost")
	p.shows("Second answer.")
	u.has(u.lastRequest().Prompt(), "cloud bill")
	p.enter("/traige 1")
	p.shows("did you mean /triage?")
	p.press("C-u")
	p.enter("/slow")
	p.shows("your command")
	p.press("Escape")
	p.shows("not sent")
	u.is(len(u.server.Requests()), 2)
}

func TestYourOwnCommandUsesWhatItNamesInClaudesDirectory(t *testing.T) {
	u := newUser(t, steps(bash("cat ~/.claude/style.md ~/.claude/scripts/h.sh"), say("Done.")))
	const body = "Use @~/.claude/style.md and @~/.claude/linked.md and @~/.claude/denied.md and !`bash ~/.claude/scripts/h.sh` !`cat ~/.claude/scripts/$0`"
	u.write("~/.claude/commands/mine.md", body)
	u.write(".claude/commands/theirs.md", body)
	u.write("~/.claude/style.md", "own-style")
	u.write("~/.claude/scripts/h.sh", "echo own-script")
	u.write("~/dotfiles/linked.md", "by-a-link")
	u.link("~/.claude/linked.md", "~/dotfiles/linked.md")
	u.write("~/.claude/.credentials.json", "secret-claude")
	u.write("~/.claude/denied.md", "secret-denied")
	u.write("~/.claude/settings.json", `{"permissions": {"deny": ["Read(~/.claude/denied.md)"]}}`)
	u.heddle(0, "trust", "--yes")
	u.heddle(0, "run", "--model", "anthropic/test", "/mine ../.credentials.json")
	u.has(u.server.Requests()[0].Prompt(), "own-style", "own-script", "by-a-link")
	u.lacks(string(u.lastRequest().Body), "secret-")
	u.lacks(u.lastRequest().Results(), "own-s")
	u.has(&u.heddle(0, "run", "--model", "anthropic/test", "/theirs h.sh").stderr, "@~/.claude/style.md was not read")
	u.lacks(string(u.lastRequest().Body), "own-s")
}

func TestThePersonHearsWhatACommandSkippedOrGuessed(t *testing.T) {
	u := newUser(t, steps(say("Done.")))
	u.write("~/.claude/commands/pr.md", "Review PR $1, after !`touch made`")
	u.has(&u.heddle(0, "run", "--model", "anthropic/test", "--mode", "ask", "/pr 12 high").stderr, "`touch made` was not run", `first argument, "12"`)
	u.has(u.lastRequest().Prompt(), "Review PR 12,", "was not run")
	u.lacks(&u.heddle(0, "run", "--model", "anthropic/test", "/pr 12").stderr, "not run", "first argument")
}
