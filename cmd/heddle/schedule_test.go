package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/internal/launch"
	"github.com/heddle-agent/heddle/internal/modeltest"
	"github.com/heddle-agent/heddle/internal/protocol"
)

// newScheduler is a user whose model sets itself a reminder when asked, and otherwise speaks of a migration.
func newScheduler(t *testing.T) keeper {
	k := keeper{newUser(t, func(r *modeltest.Request) modeltest.Reply {
		if r.Step() == 0 && strings.Contains(r.Prompt(), "remind yourself") {
			return call("schedule", `{"action":"add","in":"300ms","text":"look at CI","wake":true}`)
		}
		return say("The migration is done.")
	})}
	t.Cleanup(func() { _ = launch.Stop(context.Background(), k.path("~/.heddle")) }) // it may never have started
	k.write("~/.heddle/config.toml", "[roles]\nmain = ['anthropic/test']\n[schedules]\nmodel = 'wake'\n")
	return k
}

func (k keeper) sessions() (all []protocol.Session) {
	k.must(json.Unmarshal([]byte(k.heddle(0, "sessions", "list", "--json").stdout.String()), &all))
	return all
}

func TestAScheduleThatARunLeaves(t *testing.T) {
	for _, daemon := range []string{"none", "keyless"} {
		t.Run(daemon, func(t *testing.T) {
			k := newScheduler(t)
			if daemon == "keyless" {
				k.demand("")
			}
			run := k.heddle(0, "run", "remind yourself")
			if daemon == "none" {
				k.has(&run.stderr, "heddle daemon start")
				k.is(k.sessions()[0].Status, "completed")
				k.has(&k.heddle(0, "sessions", "schedules").stdout, "model", "once, after 300ms", "look at CI")
				k.heddle(0, "daemon", "start")
			}
			k.until("it has fired", func() bool { return len(k.server.Requests()) == 3 })
			k.has(k.lastRequest().Prompt(), "a reminder that you wrote yourself", "look at CI")
			k.has(&k.heddle(0, "sessions", "show").stdout, "… Schedule 1 ", ": look at CI")
		})
	}
}

func TestAScheduleOutlivesAKilledDaemon(t *testing.T) {
	k := newScheduler(t)
	k.heddle(0, "run", "hello")
	k.heddle(0, "daemon", "start")
	id, pid := k.sessions()[0].ID, k.status().PID
	k.has(&k.heddle(2, "sessions", "schedules", "add", id, "--every", "5s", "too often").stderr, "a minute or more")
	k.heddle(0, "sessions", "schedules", "add", id, "--every", "1h", "never")
	k.heddle(0, "sessions", "schedules", "cancel", id, "1")
	k.heddle(0, "sessions", "schedules", "add", id, "--in", "1s", "triage the issues")
	k.must(syscall.Kill(pid, syscall.SIGKILL))
	k.until("it has died", func() bool {
		_, err := launch.Status(t.Context(), k.path("~/.heddle"))
		return errors.Is(err, launch.ErrNotRunning)
	})
	k.heddle(0, "daemon", "start")
	k.until("its run has ended", func() bool {
		return strings.Count(k.heddle(0, "sessions", "show", id).stdout.String(), "[completed") == 2
	})
	k.is(strings.Count(k.heddle(0, "sessions", "show", id).stdout.String(), "triage the issues"), 1)
}

func TestAProjectsSchedulesAndRulesCountOnceTrusted(t *testing.T) {
	k := newScheduler(t)
	k.write(".heddle/config.toml", fmt.Sprintf(`[[schedule]]
name = "triage"
text = "Triage the issues."
cron = "0 9 * * mon-fri"
zone = "Europe/Berlin"
until = %s

[[rule]]
name = "sql"
triggers = ["migration"]
text = "Write a down step."
`, time.Now().AddDate(0, 1, 0).Format(time.DateOnly)))
	k.heddle(0, "run", "one")
	k.is(len(k.sessions()), 1)
	k.has(&k.heddle(0, "trust", "--yes").stdout, "! the schedule triage runs the model by itself", "cron 0 9 * * mon-fri Europe/Berlin")

	run := k.heddle(0, "run", "--continue", "two")
	k.has(&run.stderr, "heddle daemon start", "The user's rule sql applies")
	k.has(k.lastRequest().Prompt(), "Write a down step.")
	k.has(&k.heddle(0, "sessions", "rules").stdout, `fired on "migration"`)
	_, id, _ := strings.Cut(k.heddle(0, "sessions", "schedules").stderr.String(), "heddle sessions schedules ")
	k.has(&k.heddle(0, "sessions", "schedules", strings.TrimSpace(id)).stdout, "triage", "config", "next ")
	k.heddle(0, "run", "three")
	k.is(len(k.sessions()), 3)
}
