package sim

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

//nolint:gochecknoglobals // the flags of a test binary are global
var (
	schedules = flag.Int("schedules", 300, "play scripts until this many schedules have run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first script")
)

// TestSimulation spends a third of its schedules on the points where a question is pending,
// a third on every point of a few scripts, and a third on mixtures of faults in many.
func TestSimulation(t *testing.T) {
	seed, compactions := *firstSeed, 0
	for _, faultsFor := range []func(script, result) [][]fault{atEveryQuestion, atEveryPoint, storms} {
		played, first := 0, seed
		for ; played < *schedules/3 && !t.Failed(); seed++ {
			s, dir := script(seed), t.TempDir()
			want := playOnce(t, dir, s, nil)
			compactions += want.compactions
			all := faultsFor(s, want)
			s.random("sample").Shuffle(len(all), reflect.Swapper(all))
			for _, faults := range all[:min(len(all), *schedules/3-played)] {
				if compare(t, faults, want, playOnce(t, dir, s, faults)); t.Failed() {
					t.Fatalf("the script's seed is %d", seed)
				}
				played++
			}
		}
		t.Logf("%d schedules of %d scripts", played, seed-first)
	}
	if compactions == 0 {
		t.Error("no script outgrew its context")
	}
}

func TestASeedIsRepeatable(t *testing.T) {
	storm := []fault{{kill, 9}, {steer, 14}, {crashAfterCommit, 12}, {abort, 22}, {shutDown, 30}}
	for seed := range script(10) {
		if a, b := playOnce(t, t.TempDir(), seed, storm), playOnce(t, t.TempDir(), seed, storm); !reflect.DeepEqual(a, b) {
			t.Errorf("seed %d played as\n%v\nand then as\n%v", seed, a, b)
		}
	}
}

// atEveryPoint has each kind of fault at each point of the play that had none.
func atEveryPoint(_ script, clean result) (all [][]fault) {
	for at := 1; at <= clean.commits; at++ {
		all = append(all, []fault{{crashAfterCommit, at}}, []fault{{failCommit, at}})
	}
	for at := range clean.moves {
		all = append(all, []fault{{kill, at}}, []fault{{shutDown, at}}, []fault{{steer, at}}, []fault{{abort, at}},
			[]fault{{steer, at}, {abort, at}, {kill, at}})
	}
	return all
}

// atEveryQuestion races an answer against all that can overtake it, at each point where a question is pending.
func atEveryQuestion(_ script, clean result) (all [][]fault) {
	for _, at := range clean.asking {
		for _, race := range [][]faultKind{
			{kill}, {shutDown}, {approve, abort}, {abort, approve}, {approve, kill}, {approve, shutDown},
			{alter, kill}, {approve, alter, kill}, {kill, approve, abort},
		} {
			var faults []fault
			for _, kind := range race {
				faults = append(faults, fault{kind, at})
			}
			all = append(all, faults)
		}
		// A second crash finds the answer spent, or the call started again and under way.
		for later := 1; later <= 4; later++ {
			all = append(all, []fault{{approve, at}, {kill, at + later}}, []fault{{alter, at}, {kill, at}, {kill, at + later}})
		}
	}
	return all
}

// storms has a crash after every commit of one play, and random mixtures of faults.
func storms(s script, clean result) [][]fault {
	all := make([][]fault, 6)
	for at := 1; at <= clean.commits; at++ {
		all[0] = append(all[0], fault{crashAfterCommit, at})
	}
	r := s.random("faults")
	kinds := []faultKind{kill, shutDown, crashAfterCommit, failCommit, steer, abort, alter}
	for i := 1; i < len(all); i++ {
		for range 2 + r.IntN(8) {
			all[i] = append(all[i], fault{kinds[r.IntN(min(2+i, len(kinds)))], r.IntN(clean.moves)})
		}
	}
	return all
}

func playOnce(t *testing.T, dir string, s script, faults []fault) (r result) {
	path := filepath.Join(dir, "session.db")
	defer os.Remove(path)
	var problems []string
	synctest.Test(t, func(t *testing.T) {
		p := &play{world: newWorld(s), t: t, path: path, random: s.random("schedule")}
		p.run(faults)
		r = p.check()
		p.close()
		problems = p.problems
	})
	if len(problems) > 0 {
		t.Errorf("seed %d, with %v:\n%s", s, faults, strings.Join(problems, "\n"))
	}
	return r
}

// compare wants crashes to change nothing but the results of the calls that they interrupt.
func compare(t *testing.T, faults []fault, want, got result) {
	if slices.ContainsFunc(faults, func(f fault) bool { return f.kind == steer || f.kind == abort || f.kind == alter }) {
		return
	}
	if diff := cmp.Diff(want.outcomes, got.outcomes); diff != "" {
		t.Errorf("with %v the outcomes differ (-without +with):\n%s", faults, diff)
	}
	if diff := cmp.Diff(want.transcripts, got.transcripts); diff != "" && !got.scarred {
		t.Errorf("with %v the transcripts differ (-without +with):\n%s", faults, diff)
	}
}
