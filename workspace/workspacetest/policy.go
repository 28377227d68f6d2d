package workspacetest

import (
	"errors"
	"os"
	"strings"

	"github.com/heddle-agent/heddle/workspace"
)

func policyTests() map[string]func(*Project) {
	return map[string]func(*Project){
		"HiddenFilesStayHidden":          hiddenFilesStayHidden,
		"B3WhatRunsUnjailedIsNotWritten": whatRunsUnjailedIsNotWritten,
		"SearchSeesNoMoreThanACommand":   searchSeesNoMoreThanACommand,
		"ToolsAndCommandsShareTemp":      toolsAndCommandsShareTemp,
	}
}

func (p *Project) denied(path string, err error) {
	if p.Helper(); !errors.Is(err, workspace.ErrDenied) {
		p.Errorf("%s: got %v; want a denial", path, err)
	}
}

func hiddenFilesStayHidden(p *Project) {
	p.Put("~/.ssh/id_test", "token", "~/.heddle/notes", "token", "dir/a.secret", "token", "dir/open", "token")
	p.Link("key", p.Path("~/.ssh/id_test"))
	p.Link("keys", p.Path("~/.ssh"))
	p.Link("AGENTS.md", p.Path("~/.ssh/id_test"))
	p.Link("dir/CLAUDE.md", "a.secret")

	for _, path := range []string{"~/.ssh/id_test", "~/.heddle/notes", "key", "keys/id_test", "keys", "dir/a.secret", "../../.ssh/id_test"} {
		_, err := p.Read(p.Context(), workspace.Read{Path: path})
		p.denied(path, err)
		_, err = p.Grep(p.Context(), workspace.Grep{Path: path, Pattern: "token"})
		p.denied(path, err)
		_, err = p.edit(path, "", "token", "other")
		p.denied(path, err)
	}
	p.equal(p.grep(workspace.Grep{Pattern: "token"}), "dir/open:1:token")
	p.equal(p.glob("*", "dir"), "dir/CLAUDE.md", "dir/open")
	listing := p.read(workspace.Read{Path: "dir"})
	p.equal(listing.Lines, "CLAUDE.md", "open")
	if guidance, err := p.Guidance(p.Context()); err != nil || len(guidance)+len(listing.Guidance) > 0 {
		p.Errorf("%v and %v, %v", guidance, listing.Guidance, err)
	}
}

func whatRunsUnjailedIsNotWritten(p *Project) {
	p.git("init", "-q")
	p.Link("hooks", ".git/hooks")
	p.Link("outside", p.Path("~/.profile"))
	config, err := os.ReadFile(p.Path(".git/config"))
	p.Must(err)
	for _, path := range []string{".git/hooks/pre-commit", "hooks/pre-commit", ".git/config", ".heddle/config.toml", ".mcp.json", ".claude/settings.json", "sub/.Agents/skills/a/SKILL.md", "outside"} {
		_, err := p.write(path, "x", p.digest(".git/config"))
		p.denied(path, err)
	}
	if out := p.run("echo x >> .git/config; echo x > .git/hooks/pre-commit"); out.Code == 0 || !strings.Contains(strings.Join(out.Notices, ""), "sandbox") {
		p.Errorf("%+v", out)
	}
	p.Holds(".git/config", string(config))
	for _, path := range []string{".git/hooks/pre-commit", ".heddle", "~/.profile"} {
		p.Lacks(path)
	}
}

func searchSeesNoMoreThanACommand(p *Project) {
	p.Put("theirs", "token", "closed/file", "token", "open", "token")
	for _, name := range []string{"theirs", "closed"} {
		if os.Getuid() == 0 {
			p.Must(os.Chown(p.Path(name), 1234, 1234))
		}
		p.Must(os.Chmod(p.Path(name), 0))
		defer os.Chmod(p.Path(name), 0o700) //nolint:errcheck // only so that it can be removed
	}
	matches, err := p.Grep(p.Context(), workspace.Grep{Pattern: "token"})
	if err != nil || len(matches.Files) != 1 || os.Getuid() != 0 && matches.Unread == 0 {
		p.Errorf("%+v, %v", matches, err)
	}
	p.equal(p.glob("*", ""), "open", "theirs")
	p.equal([]string{p.run("grep -rsl token").Text}, "open\n")
}

func toolsAndCommandsShareTemp(p *Project) {
	dir := strings.TrimSpace(p.run(`dir=$(mktemp -d) && echo from bash > "$dir/a" && echo "$dir"`).Text)
	p.equal(p.read(workspace.Read{Path: dir + "/a"}).Lines, "from bash")
	p.equal(p.grep(workspace.Grep{Path: dir, Pattern: "bash"}), dir+"/a:1:from bash")
	_, err := p.write(dir+"/b", "from a tool", "")
	p.Must(err)
	p.equal([]string{p.run("cat " + dir + "/b").Text}, "from a tool")
}
