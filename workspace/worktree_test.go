package workspace

import (
	"errors"
	"strings"
	"testing"
)

func (p *journalled) addWorktree(from string) (Worktree, error) {
	return AddWorktree(p.tb.Context(), p.root+from, p.home+"/.heddle/worktrees/s1", "heddle/s1", p.environ())
}

func TestAddWorktree(t *testing.T) {
	p := newJournalled(t)
	fails := func(err error, want string) {
		if t.Helper(); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
	}
	_, err := AddWorktree(t.Context(), p.root, p.home+"/w", "b", []string{})
	fails(err, "git is not on the PATH")
	_, err = p.addWorktree("")
	fails(err, "not in a git checkout")
	p.person("git init -q")
	_, err = p.addWorktree("")
	fails(err, "has no commit")

	p.person(`mkdir sub; echo old >sub/f; ` + commitAll + `; echo newer >sub/f; mkdir -p .git/hooks; printf '#!/bin/sh\ntouch ~/ran' >.git/hooks/post-checkout; chmod +x .git/hooks/*`)
	w, err := p.addWorktree("/sub")
	p.must(err)
	dir := p.home + "/.heddle/worktrees/s1"
	p.same(w, Worktree{Repo: p.root, Dir: dir, Workspace: dir + "/sub", Branch: "heddle/s1", Base: p.person("git rev-parse HEAD")})
	p.person("git commit -qam later")
	for _, mishap := range []string{"true", "rm -r " + dir, "rm .git/worktrees/s1/index " + dir + "/sub/f"} {
		p.person(mishap)
		again, err := p.addWorktree("/sub")
		p.must(err)
		p.same(again, w)
		p.same(p.person("test ! -e ~/ran; cat "+w.Workspace+"/f"), "old")
	}
}

func TestWorktreeWithUnmergedWorkIsKept(t *testing.T) {
	const commit = "echo new >f; git commit -qam work; "
	for script, want := range map[string]string{
		"true":                     "",
		"echo x >ignored":          "",
		"rm -r $PWD":               "",
		commit + "git branch kept": "",
		commit + "git -C ~/project merge heddle/s1": "",
		"echo x >f; touch g":                        "2 uncommitted files",
		commit:                                      "1 commit that no other branch holds",
		commit + "rm -r $PWD":                       "1 commit that no other branch holds",
		"git checkout -q --detach; " + commit:       "1 commit that no other branch holds",
		"rm .git; touch g":                          "1 uncommitted file",
		"rm -rf ~/project/.git":                     "files that no repository knows of any more",
		"git config filter.x.clean 'touch ~/ran; cat'; echo 'f filter=x' >.gitattributes; touch -t 202001010000 f": "1 uncommitted file",
	} {
		t.Run(script, func(t *testing.T) {
			p := newJournalled(t, func(c *Config) { c.Disabled = true })
			p.person("echo old >f; echo ignored >.gitignore; " + commitAll)
			w, err := p.addWorktree("")
			p.must(err)
			p.person("cd '" + w.Dir + "'; " + strings.ReplaceAll(script, "$PWD", `"$PWD"`))
			what, err := w.Unmerged(t.Context(), p.environ())
			p.must(err)
			p.same(what, want)
			if err := w.Remove(t.Context(), p.environ(), false); want == "" && err != nil || want != "" && !errors.Is(err, ErrUnmerged) {
				t.Fatal(err)
			}
			p.must(w.Remove(t.Context(), p.environ(), true))
			p.must(w.Remove(t.Context(), p.environ(), false))
			p.same(p.person("ls ~/.heddle/worktrees; test ! -e ~/ran; test ! -e .git || { git branch --list 'heddle/*'; ls .git/worktrees; }"), "")
		})
	}
}
