package sandbox

import (
	"os"
	"testing"
)

// withHiddenTracked makes a repository that tracks hidden files, one with changes of the user's.
func withHiddenTracked(t testing.TB) *fixture {
	f := newFixture(t)
	for _, name := range []string{".env.example", ".env.mine", "web/.env [x]", "keys/a"} {
		f.write(name, "SECRET\n")
	}
	f.repo().user("echo SECRET >> .env.example; echo SECRET | tee .env 'web/.env *[y] '; echo '*.log' >> .git/info/exclude; touch x.log; git update-index --skip-worktree .env.mine")
	f.Hide = []string{".env*", "keys"}
	return f
}

// marks lists the files that the user's git passes over.
func (f *fixture) marks() string { return f.user("git ls-files -t | grep ^S || true") }

const usersMark = "S .env.mine\n"

func TestGitWorksAroundHiddenTrackedFiles(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]string{"plain": "", "split index": "git update-index --split-index --index-version 4"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := withHiddenTracked(t)
			f.user(arrange)
			f.equal(f.run("git status --short 2>/dev/null; git diff"), "")
			f.lacks(f.run(`echo 1 >> README; git diff; git stash; git stash show -p; git stash pop; git stash -u; git stash pop; git clean -fd; git commit -am one
				echo 2 > web/new; git add -A; git commit -m two; git reset HEAD~; git add .; git commit -m again
				git checkout -b other HEAD~2; echo 3 > third; git add -A; git commit -m three; git rebase main
				git reset --hard; git checkout -- .; git grep -e SECRET -e hello; git checkout main; git merge other`), "SECRET")
			f.equal(f.user("git diff --name-only $(git rev-list --max-parents=0 HEAD) HEAD"), "README\nthird\nweb/new\n")
			f.equal(f.user("git status --short; cat .env.example"), " M .env.example\n?? .env\n?? \"web/.env *[y] \"\nSECRET\nSECRET\n")
			f.equal(f.marks(), usersMark)
		})
	}
}

func TestGitWorksAroundHiddenFilesInEveryWorkTree(t *testing.T) {
	t.Parallel()
	f := withHiddenTracked(t).withSubmodule()
	f.user("git worktree add -q trees/one")
	for _, dir := range []string{"libs/dep", "trees/one"} {
		f.run("cd " + dir + "; echo x >> README; git commit -qam x")
		f.equal(f.user("cd "+dir+"; git show --format= --name-only; git ls-files -t .env.example"), "README\nH .env.example\n")
	}
	f.reopen()
	f.Root += "/web"
	f.run("touch new; git add -A .; git commit -qm x")
	f.equal(f.user("git show --format= --name-only"), "web/new\n")
}

func TestGitSaysWhyItCannotTouchAHiddenFile(t *testing.T) {
	t.Parallel()
	f := withHiddenTracked(t)
	f.user("git checkout -qb other; git commit -qam x; git checkout -q main")
	for _, script := range []string{"git checkout other", "git merge other", "git add .env.example", "git add .env", "git rm .env.example", "git restore .env.example", "git reset --hard other"} {
		f.contains(f.explain(f.fails(script))+script, f.Root+"/.env", "[sandbox] hide")
	}
	f.equal(f.user("git status --short -uno; cat .env.example"), "SECRET\n")
	f.equal(f.explain(f.fails("git add missing")), "")

	f.run("git update-index --force-remove .env.example")
	f.equal(f.marks(), usersMark)
}

func TestTheUsersExcludesStillApply(t *testing.T) {
	t.Parallel()
	f := withHiddenTracked(t)
	const untracked = "touch a b; git ls-files -o --exclude-standard 2>/dev/null"
	f.equal(f.run(untracked), "a\nb\n")
	f.user("echo a >> .git/info/exclude")
	f.equal(f.run(untracked), "b\n")
	f.lacks(f.read(".git/info/exclude"), ".env")

	f.write("~/.ssh/exclude", "SECRET")
	for _, link := range []string{"ln -sf ~/.ssh/exclude .git/info/exclude", "rm -r .git/info; ln -s ~/.ssh .git/info"} {
		f.reopen()
		f.user(link)
		f.lacks(f.fails("cat "+f.Private+standInDir+"/* .git/info/exclude"), "SECRET")
	}
}

func TestMarksLastOnlyWhileCommandsRun(t *testing.T) {
	t.Parallel()
	f := withHiddenTracked(t)
	hold := func(s *Sandbox) (done chan struct{}) {
		var out syncBuffer
		done = make(chan struct{})
		go func() {
			defer close(done)
			_, _ = s.Shell(t.Context(), Script{Text: "echo ready; sleep 300", Output: &out}) // Close ends it
		}()
		f.await("the command runs", func() bool { return out.String() != "" })
		return done
	}
	f.jail()
	other, err := Open(f.Config)
	f.must(err)
	done := hold(other)
	f.run("git add -A")
	f.contains(f.marks(), ".env.example")
	f.must(other.Close())
	<-done
	f.equal(f.marks(), usersMark)

	// An index that stays locked is the same to the next session as a Heddle that was killed.
	_, exit := f.try("touch .git/index.lock")
	f.contains(exit.Notices[0], "skip-worktree")
	f.reopen()
	f.must(os.Remove(f.path(".git/index.lock")))
	f.Hide = nil
	f.run("true")
	f.equal(f.marks(), usersMark)
}

func BenchmarkShellWithHiddenTrackedFiles(b *testing.B) {
	f := withHiddenTracked(b)
	for b.Loop() {
		f.run("true")
	}
}
