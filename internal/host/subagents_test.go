package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/model/scripted"
)

// BenchmarkHundredChildren times one run of a whole session, jailed and synced, that
// spawns and joins 100 children. Each child's model takes 100 ms.
func BenchmarkHundredChildren(b *testing.B) {
	var spawns scripted.Turn
	for i := range 100 {
		spawns = spawns.And("agent_spawn", map[string]string{"brief": "Do your part.", "purpose": fmt.Sprint("part ", i)})
	}
	m := scripted.Func(func(ctx context.Context, req model.Request) scripted.Turn {
		if heddle.RunFrom(ctx).Strand() != heddle.Main {
			time.Sleep(100 * time.Millisecond)
			return scripted.Say("My part is done.")
		}
		joined := strings.Count(req.Messages[len(req.Messages)-1].Text(), "My part is done.")
		return []scripted.Turn{spawns, scripted.Call("agent_wait", "{}"), scripted.Say(fmt.Sprint(joined))}[scripted.Replies(req)]
	})
	must := func(errs ...error) {
		if err := errors.Join(errs...); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		b.StopTimer()
		dir, project := home.Dir(filepath.Join(b.TempDir(), ".heddle")), b.TempDir()
		setup, err := Load(dir, []string{"PATH=" + os.Getenv("PATH")}, Settings{Build: Build{Workspace: project}})
		setup.Config.Subagents.MaxChildren = 100
		place := dir.NewSession(project, "")
		sync, failed := dir.Create(place)
		must(err, failed)
		s, err := setup.Assemble(b.Context(), place, m)
		must(err, sync())
		must(s.Open(b.Context()))
		b.StartTimer()
		joined, err := s.Ask(b.Context(), heddle.Text("Fan out."))
		b.StopTimer()
		if must(err, s.Shutdown(b.Context())); joined != "100" {
			b.Fatalf("joined %s", joined)
		}
		b.StartTimer()
	}
}
