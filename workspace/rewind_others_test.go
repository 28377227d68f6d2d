package workspace

import (
	"context"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

// on returns the context of a strand's tool.
func (p *journalled) on(strand string) (ctx context.Context) {
	_, err := tool.Func("t", "", func(inner context.Context, _ struct{}) (string, error) {
		ctx = inner
		return "", nil
	}).Run(p.tb.Context(), tool.Call{Strand: strand, Args: []byte("{}")})
	p.must(err)
	return ctx
}

func (p *journalled) runOn(strand, script string) {
	_, err := p.Run(p.on(strand), Command{Script: script}, Streams{})
	p.must(err)
}

// during runs a strand's command whose first connection calls wait.
func (p *journalled) during(strand, first, last string, wait func()) {
	script := first + "; curl -s --noproxy '' http://127.0.0.1:1; " + last
	_, err := p.Run(p.on(strand), Command{Script: script}, Streams{Reach: func(context.Context, record.Right) bool {
		p.commit()
		wait()
		return false
	}})
	p.must(err)
}

func TestF4ARewindLeavesOtherStrandsAlone(t *testing.T) {
	p := newJournalled(t)
	p.person("seq 9 >f")
	p.runOn("main", "echo m >m; echo m >both; sed -i.bak s/2/two/ f; rm f.bak")
	p.runOn("side", "echo s >s; echo s >both; sed -i.bak s/8/eight/ f; rm f.bak")
	_, err := p.Write(p.on("child"), Write{Path: "c", Content: "c"})
	p.must(err)
	p.reopen()
	p.says(p.rewind(Rewind{Strands: []string{"main", "child"}, Preview: true}), "delete both!", "delete c", "modify f", "delete m")
	p.says(p.rewind(Rewind{Strands: []string{"main"}}), "delete both!", "modify f", "delete m")
	p.same(p.person("echo $(cat f both s c)"), "1 2 3 4 5 6 7 eight 9 s s c")
	p.says(p.rewind(Rewind{Strands: []string{"side"}}), "modify both", "modify f", "delete s")
}

func TestF4OverlappingStrandsConflict(t *testing.T) {
	p := newJournalled(t)
	main := &journalCommand{strands: []string{"main"}}
	p.must(p.do(t.Context(), func(ctx context.Context) error { p.commands[main] = true; return p.edge(ctx) }))
	p.runOn("side", "echo s >whose")
	_, err := p.Write(p.on("side"), Write{Path: "exact", Content: "s"})
	p.must(err)
	main.ended.Store(true)
	p.says(p.rewind(Rewind{Strands: []string{"main"}}), "delete whose!")
	p.says(p.rewind(Rewind{Strands: []string{"side"}}), "delete exact", "delete whose!")
}

func TestF4ChangesDuringAQuestionAreConflicts(t *testing.T) {
	eachWay(t, func(_ *testing.T, p *journalled) {
		p.person("echo old >edited")
		p.during("main", "echo a >before", "echo a >after", func() { p.person("echo mine >edited; echo mine >made") })
		p.says(p.rewind(Rewind{}), "delete after", "delete before", "modify edited!", "delete made!")
		p.same(p.person("cat *"), "mine\nmine")
	})
}

func TestDiffShowsOnlyTheSessionsLines(t *testing.T) {
	p := newJournalled(t)
	edit := func(from, to string) string { return "sed -i.bak s/^" + from + "$/" + to + "/ f; rm f.bak" }
	p.person("seq 40 >f")
	p.run(edit("5", "agent"))
	p.person(edit("25", "person"))
	p.rewind(Rewind{})
	p.says(p.diff())

	p.run(edit("5", "agent"))
	p.person(edit("15", "person"))
	p.run(edit("35", "agent"))
	file := p.diff().Files[0]
	p.same([]any{strings.Count(file.Diff, "+agent"), strings.Contains(file.Diff, "person"), file.Mixed}, []any{2, false, false})

	p.person(edit("36", "person"))
	p.run(edit("1", "agent"))
	p.same(p.diff().Files[0].Mixed, true)
}

func TestDiffsQuoteNamesAsGitDoes(t *testing.T) {
	p := newJournalled(t)
	p.run(`echo x >$'a\e[2J\n+fake "\\\xff'; echo x >'é b'`)
	files := p.diff().Files
	p.same(strings.Split(files[0].Diff, "\n")[1], `+++ "b/a\033[2J\n+fake \"\\\377"`)
	p.same(strings.Split(files[1].Diff, "\n")[1], "+++ b/é b")
}

func TestANestedRepositoryIsReported(t *testing.T) {
	eachWay(t, func(_ *testing.T, p *journalled) {
		p.run("git init -q sub; echo a >sub/a")
		p.says(p.diff(), "create sub/a", "? sub/.git")
		p.says(p.rewind(Rewind{}), "delete sub/a", "? sub/.git")
	})
}

func TestABaselineLostWithThePowerIsTakenAgain(t *testing.T) {
	p := newJournalled(t)
	p.person("echo old >a; sleep 0.03") // so that its status is trusted
	p.run("true")
	p.reopen()
	p.person(": >" + p.dir + "/data.0")
	p.run("echo new >a")
	p.says(p.rewind(Rewind{}), "modify a")
}

func TestAWorktreesRefusalFitsTheWork(t *testing.T) {
	for script, want := range map[string]string{
		"touch g":                          "commit the files",
		"git commit -q --allow-empty -m x": "merge the branch heddle/s1",
		"git checkout -q --detach; git commit -q --allow-empty -m x": "git branch NAME",
	} {
		p := newJournalled(t)
		p.person("echo old >f; " + commitAll)
		w, err := p.addWorktree("")
		p.must(err)
		p.person("cd '" + w.Dir + "'; " + script)
		_, advice, _ := strings.Cut(w.Remove(t.Context(), p.environ(), false).Error(), "; ")
		if !strings.Contains(advice, want) || !strings.Contains(advice, "--force") || strings.Contains(advice, "merge") != strings.Contains(want, "merge") {
			t.Errorf("%s: %s", script, advice)
		}
	}
}
