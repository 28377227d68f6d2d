package sandbox

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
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

	// The script kills the shell that waits behind it, where there is one.
	f.run(`for p in /proc/[0-9]*; do p=${p#/proc/}; [ $p = 1 -o $p = $$ ] || kill -9 $p; done; true`)
	f.equal(f.run(describe), first)

	f.write("~/.ssh/id_new", "classified")
	f.lacks(f.fails("cat ~/.ssh/id_new"), "classified")
}
