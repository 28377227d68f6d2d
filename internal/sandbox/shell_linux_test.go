package sandbox

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle/internal/sandbox/jail"
)

func TestAScriptReachesItsShellUnchanged(t *testing.T) {
	f := newFixture(t)
	piece := rapid.SampledFrom([]string{"\x01", "\x7f", "\\", "\n", " ", "\t", "\r", "é", "😀", "$x", "`", `"`, "!", strings.Repeat("x", 30000)})
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 4).Draw(rt, "pieces"), "")
		if got := f.run("cat; printf %s '" + text + "'"); got != text {
			rt.Fatalf("got %q", got)
		}
	})
}

func TestAShellStartedAheadIsLikeANewOne(t *testing.T) {
	f := newFixture(t)
	const describe = `echo "$0 $# $PWD $((SECONDS > 5)) ${left-} $-"`
	first := f.run(describe)
	f.run("left=over; cd /; set -e")
	f.equal(f.run(describe), first)

	if thisKernel().limiter == jail.ByCounting {
		t.Skip("no shell waits where processes have to be counted")
	}
	waiting := func() (sh *shell) {
		s := &f.jail().spare
		f.await("a shell waits", func() bool {
			s.mu.Lock()
			defer s.mu.Unlock()
			sh = s.shell
			return sh != nil
		})
		return sh
	}
	waiting()
	f.equal(f.run(describe), first)

	dead := waiting()
	dead.stop()
	<-dead.exited
	f.equal(f.run(describe), first)

	waiting()
	f.write("~/.ssh/id_new", "classified")
	f.lacks(f.fails("cat ~/.ssh/id_new"), "classified")
}
