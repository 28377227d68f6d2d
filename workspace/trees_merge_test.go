package workspace

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

func TestMergeMakesEveryKindOfChange(t *testing.T) {
	p := newForested(t)
	p.person(`seq 20 >both; seq 20 | sed 's/$/\r/' >crlf; printf '\0a' >binary; echo x | tee script gone becomes-dir
		mkdir -p old/deep becomes-link; echo x | tee old/deep/f becomes-link/f; ln -s both link; ` + commitAll)
	c := p.child("c", "")
	c.run(`sed -i s/^2$/two/ both; sed -i s/^3/three/ crlf; printf '\0b' >binary; chmod +x script; rm -r gone old becomes-*
		mkdir -p new/deep becomes-dir; echo y | tee new/deep/f becomes-dir/f; ln -s new becomes-link; ln -sfn crlf link`)
	p.person(`sed -i s/^19/nineteen/ both crlf; echo more >>script`)
	before, entry := p.files(), p.commit()
	want := []string{
		"modify becomes-dir", "create becomes-dir/f", "modify becomes-link", "delete becomes-link/f", "modify binary", "modify both",
		"modify crlf", "delete gone", "modify link", "create new/deep/f", "delete old/deep/f", "modify script",
	}
	p.says(c.patch(), want...)
	preview := c.merge(Merge{Key: "k", Preview: true})
	p.says(preview, want...)
	p.same(p.files(), before)
	_, err := p.Merge(t.Context(), Merge{Tree: c.ID, Digest: "other"})
	p.same(errors.Is(err, ErrPlanChanged), true)

	done := c.merge(Merge{Key: "k", Digest: preview.Digest})
	p.says(done, want...)
	p.same(p.person("diff -rq --no-dereference -x .git . "+c.Dir+" | cut -d' ' -f2 | xargs; grep -h '[a-z]' both crlf; test -x script"),
		"./both ./crlf ./script\ntwo\nnineteen\nthree\r\nnineteen")
	p.says(p.diff(), want...)
	p.says(c.patch())
	p.restart(p.root)
	p.same(c.merge(Merge{Key: "k"}), done)

	c.run("sed -i s/two/deux/ both")
	p.says(c.merge(Merge{Key: "later"}), "modify both")
	merged := p.files()
	// The rewind puts it all back in the patch, whether or not the tree is still there.
	for _, discard := range []bool{false, true} {
		if discard {
			p.must(p.Discard(t.Context(), c.ID))
		}
		p.same(len(p.rewind(Rewind{To: entry}).Uncovered), 0)
		p.same(p.files(), before)
		p.says(c.patch(), want...)
		entry = p.commit()
		p.says(c.merge(Merge{}), want...)
		p.same(p.files(), merged)
	}
}

func TestARewoundMergeKeepsWhatTheTreeHasDoneSince(t *testing.T) {
	p := newForested(t)
	p.person("seq 20 >f; " + commitAll)
	c := p.child("c", "")
	c.run("sed -i s/^2$/two/ f")
	p.person("sed -i s/^10$/ten/ f")
	entry := p.commit()
	c.merge(Merge{})
	c.run("sed -i s/^19$/nineteen/ f")
	p.rewind(Rewind{To: entry})
	p.same(p.person("grep '[a-z]' f | xargs"), "ten")
	c.merge(Merge{})
	p.same(p.person("grep '[a-z]' f | xargs"), "two ten nineteen")
}

func TestAPatchNamesWhatItOmits(t *testing.T) {
	p := newForested(t)
	p.person("echo '*.gen' >.gitignore; echo 1 >old.gen; " + commitAll + "; git branch -M main; git tag -a v1 -m v1; git pack-refs --all")
	c := p.child("c", "")
	omits := func(script, want string) {
		t.Helper()
		c.run(script)
		changes := c.patch()
		p.same(fmt.Sprint(changes.Omitted, changes.Stranded), want)
	}
	omits("git checkout -qb feat", "[] false")
	omits("echo 1 >f; git add f; git commit -qm f", "[commits on feat] false")
	omits("git checkout -q main; mkdir d; echo 1 >d/new.gen", "[commits on feat ignored by git: d/new.gen] true")
}

func TestACommandThatEndsWithItsTreeIsNotSaidToHaveTimedOut(t *testing.T) {
	p := newForested(t)
	c := p.child("c", "")
	var discarded sync.WaitGroup
	discard := sync.OnceFunc(func() { discarded.Go(func() { _ = p.Discard(t.Context(), c.ID) }) })
	out, err := p.Run(c.ctx, Command{Script: "echo up; sleep 999", Dir: c.Dir, Timeout: time.Hour}, Streams{Progress: func(string) { discard() }})
	discarded.Wait()
	p.must(err)
	p.same(fmt.Sprint(out.TimedOut, out.Interrupted), "false true")
	p.mentions(out.Notices, "worktree was removed")
}

func TestConflictsLoseNothing(t *testing.T) {
	p := newForested(t)
	p.person("mkdir d; echo 1 | tee lines here there same clean d/f; " + commitAll)
	c := p.child("c", "")
	c.run("echo child | tee lines here made clean; echo 2 >same; rm -r there d")
	p.person("echo parent | tee lines there made d/f; echo 2 >same; rm here")
	conflicts := []string{"delete d/f!", "modify here!", "modify lines!", "create made!", "delete there!"}
	changes := c.merge(Merge{})
	p.says(changes, append([]string{"modify clean"}, conflicts...)...)
	p.mentions(changes.Files[2].Conflict, "changed in the worktree, and deleted here")
	p.same(p.person("cat lines there made d/f | uniq"), "parent")
	p.same(c.run("cat lines here made | uniq"), "child")
	p.says(c.merge(Merge{}), conflicts...)

	p.person("echo child >lines")
	p.says(c.merge(Merge{Force: true}), "delete d/f", "create here", "modify made", "delete there")
	p.person("diff -r -x .git . " + c.Dir)
	p.says(c.patch())
}

func TestMergeObeysThePolicy(t *testing.T) {
	p := newForested(t)
	p.person("mkdir .heddle hooks dir ../outside; echo 1 | tee .heddle/config.toml hooks/pre-commit dir/f ../outside/f; ln -s hooks active; " +
		commitAll + "; git config core.hooksPath active")
	c := p.child("c", "")
	_, err := p.Write(c.ctx, Write{Path: c.Dir + "/hooks/pre-push"})
	p.same(errors.Is(err, ErrDenied), true)
	// As a command could that was given the right.
	p.person("cd " + c.Dir + "; mkdir -p .git/hooks sub/.heddle; echo 2 | tee .heddle/config.toml hooks/pre-commit .git/hooks/pre-push sub/.heddle/x dir/f ok; ln -sfn dir active")
	p.person("rm -r dir; ln -s ../outside dir")
	p.says(c.merge(Merge{Force: true}), "create ok", "create sub/", "? .heddle/config.toml", "? active", "? dir/f", "? hooks/pre-commit", "? sub/.heddle", "? sub/.heddle/x")
	p.same(p.person("cat .heddle/config.toml active/pre-commit dir/f | uniq; test ! -e .git/hooks/pre-push"), "1")
}

// The process dies with some of the files merged, which have changes of both sides.
func TestMergeIsSafeToRepeatAfterACrash(t *testing.T) {
	for made := range 4 {
		p := newForested(t)
		p.person("seq 9 | tee a b c; " + commitAll)
		c := p.child("c", "")
		c.run("sed -i s/1/one/ a b c")
		p.person("sed -i s/9/nine/ a b c; cp -a . ../before")
		crash := errors.New("crash")
		_, err := p.merge(t.Context(), Merge{Key: "k", Tree: c.ID}, func(_ *branch, changes []snapshot.Change, apply func()) error {
			apply()
			for _, change := range changes[made:] {
				p.person("cp ../before/" + change.Path + " .")
			}
			return crash
		})
		p.same(errors.Is(err, crash), true)
		p.restart(p.root)
		p.same(len(c.patch().Files), 3-made)
		p.says(c.merge(Merge{Key: "k"}), "modify a", "modify b", "modify c")
		p.same(p.person("grep -h '[a-z]' a b c | xargs"), "one nine one nine one nine")
	}
}

func TestMergeOutlivesTheObjectsThatGitLent(t *testing.T) {
	p := newForested(t)
	p.person("seq 9 >a; seq 8 >b; " + commitAll)
	c := p.child("c", "")
	c.run("sed -i s/1/one/ a b")
	p.person("rm -rf .git; sed -i s/8/eight/ b")
	p.says(c.merge(Merge{}), "modify a", "modify b!")
	p.same(p.person("grep -h '[a-z]' a b | xargs"), "one eight")
}

// Whatever a child does, an untouched parent ends up the same, however often it merges on the way.
func TestMergeReproducesTheTree(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 6))
		script := func() (script string) {
			for range 8 {
				path := strings.Join(strings.Split(fmt.Sprintf("%03b", random.IntN(8)), "")[:1+random.IntN(3)], "/")
				script += strings.ReplaceAll([]string{"echo $RANDOM >>@", "mkdir -p @", "rm -rf @", "rm -rf @; echo >@", "ln -sT nowhere/x @", "chmod 700 @", "mv -T @ 1"}[random.IntN(7)], "@", path) + "; "
			}
			return "set +e; exec 2>/dev/null; " + script + "true"
		}
		p := newForested(t)
		p.person("mkdir -p 0/0 0/1 1/0; " + script() + "; git init -q; git add -A; git commit -qm start --allow-empty")
		c, before, entry := p.child("c", ""), p.files(), p.commit()
		for range 5 {
			p.person("cd " + c.Dir + "; " + script())
			changes := c.merge(Merge{})
			p.same(len(changes.Uncovered), 0)
			p.same(p.files(), (&journalled{t: t, root: c.Dir}).files())
			p.says(c.patch())
		}
		p.rewind(Rewind{To: entry})
		p.same(p.files(), before)
	}
}

// BenchmarkTree's patch and merge are of ten changed files.
func BenchmarkTree(b *testing.B) {
	for _, files := range []int{100, 20_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			p := newForested(b).repository(files)
			b.Run("branch", func(b *testing.B) {
				for b.Loop() {
					p.child("", "")
				}
			})
			c := p.child("c", "")
			change := func() {
				for i := range 10 {
					f, err := os.OpenFile(fmt.Sprintf("%s/p0/q0/file%d.go", c.Dir, i), os.O_WRONLY|os.O_APPEND, 0)
					p.must(err)
					_, err = f.WriteString("// more\n")
					p.must(errors.Join(err, f.Close()))
				}
			}
			change()
			b.Run("patch", func(b *testing.B) {
				for b.Loop() {
					p.same(len(c.patch().Files), 10)
				}
			})
			b.Run("merge", func(b *testing.B) {
				for b.Loop() {
					change()
					p.same(len(c.merge(Merge{}).Files), 10)
				}
			})
		})
	}
}
